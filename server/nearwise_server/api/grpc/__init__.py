"""The gRPC transport: turns bytes into requests for `dispatch`."""
