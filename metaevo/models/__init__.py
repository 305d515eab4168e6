"""Chat and embedding models, hosted and embedded, and what they may spend."""
