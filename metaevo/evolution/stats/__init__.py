"""Paired results, the test on them, and the decision rule."""
