"""Prefect's plumbing: its server, the flow decorator, deployments, liveness and Dask."""
