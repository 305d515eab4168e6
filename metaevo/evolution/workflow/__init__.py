"""Workflows: their schema, their nodes, and how they are run, audited and patched."""
