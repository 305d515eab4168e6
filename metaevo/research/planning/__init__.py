"""What the team plans: the registry of cubes, priorities and the backlog."""
