"""Read research, archive it, route it to cubes and extract findings from it."""
