"""The calls, one module a service. Each is written once, as steps that do no I/O."""
