"""Builds the shipped files that no recognizer affects. `capl train asset` runs each, and `capl train all` none."""
