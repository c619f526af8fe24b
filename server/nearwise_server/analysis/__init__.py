"""Clustering, and help in choosing a measure."""
