"""The model, search and tool calls of one run. Each is metered and traced here."""
