"""Run a workflow on a suite's cases under faults, and judge what happened."""
