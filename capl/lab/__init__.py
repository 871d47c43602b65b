"""What fits and measures capl's models. Assessing never imports it."""
