"""Commands on a whole program. They hand each wing what it needs from the other."""
