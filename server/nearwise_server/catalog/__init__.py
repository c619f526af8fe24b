"""Named collections and graphs: the write path and the snapshots that readers hold."""
