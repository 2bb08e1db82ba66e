"""Kill, interrupt and stop workers, harm their disk and server, and check that no memory is lost or leaked."""
