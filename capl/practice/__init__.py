"""What follows a report: drills, retries and their verdicts, and the guides to a sound. It knows nothing of HTTP."""
