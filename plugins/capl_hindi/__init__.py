"""Errors of Hindi speakers."""
