"""Recommendations from events: user-based collaborative filtering, with nothing to train."""
