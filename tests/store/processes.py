"""Run a few lines in a process of their own."""

import subprocess
import sys
import textwrap

from tests.support import REPOSITORY

PRELUDE = """
import os, sys, duckdb
from graphpalace import *
from tests.support import WordEmbedder
path, *arguments = sys.argv[1:]
"""


def start(code, *arguments):
    command = [sys.executable, "-c", PRELUDE + textwrap.dedent(code), *map(str, arguments)]
    return subprocess.Popen(command, cwd=REPOSITORY, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def run(code, *arguments):
    """The exit code and the words that were printed."""
    with start(code, *arguments) as process:
        try:
            output, _ = process.communicate(timeout=120)
        finally:
            process.kill()
    return process.returncode, output.split()
