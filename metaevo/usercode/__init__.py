"""Find, load and run the user's Python code."""
