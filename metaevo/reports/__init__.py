"""Views of results, for the terminal, Markdown and HTML."""
