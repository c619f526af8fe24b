"""One module a service, with one method an RPC."""
