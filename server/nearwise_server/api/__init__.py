"""From a request to its reply. Nothing below this package knows protobuf."""
