"""A collection in memory: immutable segments, and snapshots of them."""
