"""The explorer: pages over the Python API, rendered on the server."""
