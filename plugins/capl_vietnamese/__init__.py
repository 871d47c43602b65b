"""Errors of Vietnamese speakers."""
