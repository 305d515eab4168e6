"""Draft cubes in four stages, behind the wave gate."""
