"""Fits word intelligibility."""
