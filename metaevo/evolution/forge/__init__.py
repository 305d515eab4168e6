"""Evolve a suite's workflow, and promote only on held-out evidence."""
