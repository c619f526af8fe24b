"""Which columns of a table have changed, and whether by more than chance."""
