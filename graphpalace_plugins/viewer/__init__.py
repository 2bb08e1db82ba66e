"""Read and correct a palace in a browser: served on this machine, or as one HTML file that works offline."""

from graphpalace_plugins.viewer.file import write_html
from graphpalace_plugins.viewer.viewer import Viewer

__all__ = ["Viewer", "write_html"]
