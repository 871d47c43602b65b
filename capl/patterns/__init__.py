"""Error patterns: the rule language, L1 packs, and the sites where they apply."""
