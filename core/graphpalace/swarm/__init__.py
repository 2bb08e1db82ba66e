"""Agents that inspect a palace, and what they propose."""
