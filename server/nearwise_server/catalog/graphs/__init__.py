"""Graphs in the catalog: their log and their background indexing."""
