"""What each measure is. Knows nothing of indexes, storage or RPC."""
