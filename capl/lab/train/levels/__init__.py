"""Fits the level models."""
