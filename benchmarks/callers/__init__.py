"""The callers and the peer of the `callers` suite."""
