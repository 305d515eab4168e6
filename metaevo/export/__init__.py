"""Training rows, from approved cubes and from champions' runs."""
