"""The evolution wing: run a workflow, measure it and improve it. It never imports `research`."""
