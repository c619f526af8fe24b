"""Segments, candidate filters, top-k and joins."""
