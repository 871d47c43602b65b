"""Scripts that compare capl with its peers, or load its server."""
