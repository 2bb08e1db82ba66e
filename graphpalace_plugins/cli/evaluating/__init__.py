"""Score a team's own questions against their palace."""

from graphpalace_plugins.cli.evaluating.command import evaluate

COMMANDS = [evaluate]
