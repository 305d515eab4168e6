"""Search over passages, by keywords and by embeddings."""
