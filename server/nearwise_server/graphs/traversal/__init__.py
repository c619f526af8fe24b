"""Dijkstra's algorithm and breadth-first search, for graphs without an index."""
