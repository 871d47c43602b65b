"""From written text to the pronunciations of its words."""
