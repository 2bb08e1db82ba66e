"""Facts over time, and the entities that they and the drawers name."""
