"""The operations, typed."""
