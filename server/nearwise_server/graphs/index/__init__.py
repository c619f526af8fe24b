"""Hub labels, which answer a distance without searching the graph."""
