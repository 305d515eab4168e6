"""Draft a suite, run it on real input, and advise from those runs."""
