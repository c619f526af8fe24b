"""Graphs: their structure, traversal and distance index, and the queries on top of these."""
