"""File messages under topics, with no model but their words."""
