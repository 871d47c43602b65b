"""Errors of Arabic speakers."""
