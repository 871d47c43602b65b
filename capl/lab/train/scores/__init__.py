"""Fits the scores of phones, words and readings."""
