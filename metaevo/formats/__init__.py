"""Reading and writing text, YAML, tables and Markdown."""
