"""Read research, archive it, route it to cubes and draw findings from it."""
