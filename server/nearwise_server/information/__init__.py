"""Entropy and mutual information. Everything here is in nats."""
