"""Checks what callers pass, and writes it into messages."""
