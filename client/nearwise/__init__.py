"""The Python client of Nearwise."""
