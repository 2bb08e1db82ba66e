"""Start the `graphpalace` command, and spare it the costs that only a long-lived program needs to pay."""

import atexit
import gc
import os
import sys
from contextlib import suppress


def run() -> None:
    # Imports and indexes make many lasting objects, and looking for cycles among them takes a fifth of a search.
    gc.set_threshold(1_000_000)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its threads would spin while the model needs the cores
    succeeded = False

    @atexit.register  # first, so that it runs after every other exit handler
    def skip_freeing_memory() -> None:
        if succeeded:
            with suppress(OSError, ValueError, AttributeError):
                sys.stdout.flush()
                sys.stderr.flush()
                os._exit(0)

    try:
        words: list[str] | None = sys.argv[1:]
        if words and "hook" in words:
            from graphpalace_plugins.agents.client import relay

            words = relay(words)
        if words is None:
            sys.exit(0)
        from graphpalace_plugins.cli import main

        main(words, prog_name="graphpalace", windows_expand_args=False)  # or "$HOME" in a memory would be rewritten
    except KeyboardInterrupt:  # during the imports
        sys.exit(130)
    except SystemExit as ending:
        succeeded = not ending.code
        _drop_unwritable_output()
        raise


def _drop_unwritable_output() -> None:
    """Python flushes as it exits. If that fails, as on a closed pipe, it complains and changes the exit code."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        except ValueError:  # the command has closed it
            pass
