"""Read an agent's calls of its tools: where they are in a chat, what each did, and how it went."""
