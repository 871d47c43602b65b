"""For researchers: batches as tidy tables, their acoustics, and comparisons between them."""
