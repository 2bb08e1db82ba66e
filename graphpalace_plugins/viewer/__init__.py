"""See a palace as a 3D graph: served on this machine, or as one HTML file that works offline."""

from graphpalace_plugins.viewer.file import write_html
from graphpalace_plugins.viewer.server import Viewer

__all__ = ["Viewer", "write_html"]
