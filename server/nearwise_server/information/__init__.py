"""Mutual information, in nats, and the permutation tests of it and of drift."""
