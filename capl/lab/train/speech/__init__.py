"""Speech that is labelled as spoken, for the recognizer to learn from."""
