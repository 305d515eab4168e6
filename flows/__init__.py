"""Prefect flows, one a file. They import as `metaevo.flows`."""
