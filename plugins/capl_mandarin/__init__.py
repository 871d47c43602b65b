"""Errors of Mandarin speakers."""
