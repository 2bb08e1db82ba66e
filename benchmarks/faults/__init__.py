"""Kill workers, fill the disk, damage caches and restart the server, and check that no memory is lost or leaked."""
