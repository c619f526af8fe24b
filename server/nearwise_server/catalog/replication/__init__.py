"""Several servers on one store: following the others' commits, and writing among them."""
