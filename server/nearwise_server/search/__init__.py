"""Exact search, joins and recommendations over a collection's snapshot."""
