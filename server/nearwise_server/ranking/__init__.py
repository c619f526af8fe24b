"""Which hits a caller wants, and the top-k heap that collects them."""
