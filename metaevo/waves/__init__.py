"""Exit criteria and their evidence."""
