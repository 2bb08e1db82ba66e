"""Benchmarks, run from the repository's root with `python -m benchmarks.<name>`. docs/evidence/ has the results."""

import os

# These must be set before the libraries start, or they report over the network.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("ANONYMIZED_TELEMETRY", "False")
