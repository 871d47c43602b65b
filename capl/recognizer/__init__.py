"""From samples to phone log-probabilities per frame. The only part of assessment that uses torch."""
