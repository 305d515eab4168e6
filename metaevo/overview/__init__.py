"""The program as a whole: start one, check it, see where it stands, and run all of it."""
