"""Cheap upper bounds on scores, which rule most rows out before any is scored exactly.

Stored vectors are quantised to bytes. A query's dot product with a row is bounded from above by a
16-bit integer, called its level, and `measures/bounds.py` turns a level into a bound on the score.
"""
