"""See a palace as a 3D graph."""
