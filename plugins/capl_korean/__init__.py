"""Errors of Korean speakers."""
