"""HTTP and JSON: the Python client's own methods, run in process on the one dispatcher."""
