"""Fitting every model that capl uses, and making the speech that they learn from."""
