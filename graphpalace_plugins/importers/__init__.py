"""Bring history into a palace, and teach GraphPalace to read more formats."""

from graphpalace_plugins.importers.contract import (
    Conversation,
    DiaryRecord,
    FactRecord,
    Importer,
    Skip,
    TunnelRecord,
)
from graphpalace_plugins.importers.importing import import_path
from graphpalace_plugins.importers.job import ImportReport
from graphpalace_plugins.importers.reading import json_lines, json_records
from graphpalace_plugins.importers.source import Source
from graphpalace_plugins.importers.times import read_time

__all__ = [
    "Conversation",
    "DiaryRecord",
    "FactRecord",
    "ImportReport",
    "Importer",
    "Skip",
    "Source",
    "TunnelRecord",
    "import_path",
    "json_lines",
    "json_records",
    "read_time",
]
