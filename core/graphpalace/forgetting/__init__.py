"""Keep out of prompts, or delete, what the user wants forgotten."""
