"""The Nearwise server."""
