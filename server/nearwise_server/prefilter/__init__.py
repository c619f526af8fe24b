"""Cheap upper bounds on scores, which rule most rows out before any is scored exactly."""
