"""Graphs: adjacency, searches and distance labels."""
