"""What an adapter for an agent framework is made of. It imports no framework."""

from graphpalace_plugins.hooks.using.calls import Call, Result
from graphpalace_plugins.kit.adapter import Adapter
from graphpalace_plugins.kit.form import Form
from graphpalace_plugins.kit.options import Options
from graphpalace_plugins.kit.run import Run
from graphpalace_plugins.kit.standard import StandardForm
from graphpalace_plugins.kit.tools import BoundTool

__all__ = ["Adapter", "BoundTool", "Call", "Form", "Options", "Result", "Run", "StandardForm"]
