"""Check drafts, review them together, approve them and export training rows."""
