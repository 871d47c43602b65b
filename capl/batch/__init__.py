"""Running whole corpora: resumable, on many cores, a GPU or a cluster."""
