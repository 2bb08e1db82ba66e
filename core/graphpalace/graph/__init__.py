"""The palace as a graph."""
