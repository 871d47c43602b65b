"""Errors of Spanish speakers."""
