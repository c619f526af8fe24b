"""Recommenders in the catalog: their settings, edits and log."""
