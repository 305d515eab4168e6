"""Settings, errors, and the one way to read and write text, YAML and tables."""
