"""Start the `graphpalace` command."""

import gc
import os


def run() -> None:
    # Imports and indexes make many lasting objects, and looking for cycles among them takes a fifth of a search.
    gc.set_threshold(1_000_000)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its threads would spin while the model needs the cores
    from graphpalace_plugins.cli import main

    try:
        main(prog_name="graphpalace")
    finally:
        gc.freeze()
