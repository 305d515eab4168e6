"""Workflows: their schema, how they run, how they are audited and patched."""
