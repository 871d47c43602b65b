"""Reference accents: what a reading is held against. docs/accents.md describes them."""

from capl.text.accents.accent import Accent
from capl.text.accents.loading import built_in_accents, load_accent, us_accent

__all__ = ["Accent", "built_in_accents", "load_accent", "us_accent"]
