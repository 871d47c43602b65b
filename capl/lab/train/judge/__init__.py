"""Trains the recognizer's judge of recordings, and fits the limits on what it says."""
