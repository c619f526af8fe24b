"""Carries the requests of operations to a server, blocking or under asyncio."""
