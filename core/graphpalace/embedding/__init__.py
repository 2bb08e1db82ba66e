"""Turn text into vectors. No model is loaded until a text needs it."""
