"""Fits how likely each change is, and when it is worth marking."""
