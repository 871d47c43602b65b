"""Rendering results for people. Nothing here computes a result."""
