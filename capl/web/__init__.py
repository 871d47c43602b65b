"""`capl serve`: the practice page and its JSON API."""
