"""Pheromones. Feedback and confirmed paths lay them, the clock wears them away, and reading never changes them."""
