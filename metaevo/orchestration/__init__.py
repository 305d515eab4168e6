"""The integration with Prefect: its server, the flow decorator, deployments, liveness and Dask."""
