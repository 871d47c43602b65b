"""CTC alignment of phone log-probabilities against the network."""
