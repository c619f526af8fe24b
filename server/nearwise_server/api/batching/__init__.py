"""Answers small calls that wait at the same time together, whoever sent them."""
