"""Nodes by their codes, and the weighted edges between them."""
