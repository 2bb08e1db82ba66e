"""Install the hook, the tools and the skill into a coding agent, and take them out again."""
