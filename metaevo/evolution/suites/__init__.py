"""A suite's files: cases, the split, sweeps and gate rules; and how a suite is made."""
