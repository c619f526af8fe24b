"""Conversions between protobuf messages and the engine's arrays."""
