"""Reading corpora and tables."""
