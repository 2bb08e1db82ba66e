"""The profile: the user's lasting sentences, and which of them still hold."""
