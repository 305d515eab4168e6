"""Run workflows on a suite's cases under faults, and report what happened."""
