"""Fits word stress, fluency and prosody."""
