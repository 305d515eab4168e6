"""Prefect tasks: thin wrappers of the engine. They import as `metaevo.tasks`."""
