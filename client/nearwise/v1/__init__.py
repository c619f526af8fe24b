"""Messages generated from `proto/nearwise/v1`."""
