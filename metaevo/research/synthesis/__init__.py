"""Check cubes' drafts, review them together and approve them."""
