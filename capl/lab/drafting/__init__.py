"""Drafts a new first language's pack from the errors that its speakers make."""
