"""What training and benchmarks share: the data, its conditions, and a pipeline that encodes each recording once."""
