"""The gRPC front: thin handlers and wire codecs. Nothing else knows protobuf."""
