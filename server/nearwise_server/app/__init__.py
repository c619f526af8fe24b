"""The server as a process: start-up, worker processes, signals and shutdown."""
