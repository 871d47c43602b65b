"""Drawings of how a sound is made: `posture` places the tongue and lips, and `drawing` turns that into SVG."""
