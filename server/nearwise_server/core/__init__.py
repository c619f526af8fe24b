"""What every layer uses: arrays, keys, errors, limits, the memory budget and the thread pool."""
