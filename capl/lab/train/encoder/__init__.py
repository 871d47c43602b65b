"""Trains the recognizer: one trunk and its heads."""
