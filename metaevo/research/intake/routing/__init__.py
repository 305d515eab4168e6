"""Which cube a document belongs to, and which documents belong together."""
