"""How a command ends: one line for the person, and a code for the script."""

import errno
import logging
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import click

from graphpalace import EmbedderError, InputError, NotFoundError, PalaceError, StorageError
from graphpalace_plugins.cli.output import printable

logger = logging.getLogger("graphpalace.cli")

_CODES = {InputError: 2, NotFoundError: 3, StorageError: 4, EmbedderError: 5, PalaceError: 1, OSError: 1}
_BUG = 70
_CREDENTIALS = re.compile(r"(postgres[\w+]*:/+).*(?=@)|(?<=password=)[^&\s]+", re.IGNORECASE)
# What a shell reports for a program that SIGINT or SIGPIPE has ended.
_INTERRUPTED, _PIPE_CLOSED = 130, 141


@contextmanager
def exit_codes() -> Iterator[None]:
    try:
        yield
    except click.exceptions.Exit:
        raise
    except (Exception, KeyboardInterrupt) as error:
        if _is_closed_pipe(error):
            raise click.exceptions.Exit(_PIPE_CLOSED) from None
        if _was_interrupted(error):
            click.echo("\nInterrupted.", err=True)
            raise click.exceptions.Exit(_INTERRUPTED) from None
        if isinstance(error, click.UsageError) and (message := printable(explain(error))) != error.format_message():
            raise click.UsageError(message, error.ctx) from None
        if isinstance(error, click.ClickException | click.Abort):
            raise
        complain(f"Error: {explain(error)}")
        code = next((code for kind, code in _CODES.items() if isinstance(error, kind)), _BUG)
        raise click.exceptions.Exit(code) from None


def explain(error: BaseException) -> str:
    if isinstance(error, click.ClickException):
        return _CREDENTIALS.sub(r"\1…", error.format_message())  # click quotes a misplaced argument
    if isinstance(error, tuple(_CODES)):
        return str(error)
    if _debugging():
        logger.error("Where it happened:", exc_info=error)
    return f"{type(error).__name__}: {error}. This is a fault in GraphPalace. GRAPHPALACE_DEBUG=1 shows where."


def complain(message: str) -> None:
    with suppress(OSError):  # standard error may be a closed pipe too
        click.echo(printable(message), err=True)


def warn_from_hook(error: BaseException) -> None:
    """An agent shows its user what a hook prints as a warning, and only logs standard error."""
    from graphpalace_plugins.agents.client import output

    complain(f"graphpalace hook: {(reason := explain(error))}")
    with suppress(OSError):
        click.echo(output(warning=f"Memory is not working. {printable(reason)}"), nl=False)


def log_safely() -> None:
    """Log to standard error. A log line may quote stored text, so it is escaped like any other."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Printable())
    logging.basicConfig(handlers=[handler])


class _Printable(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        if _debugging():
            return printable(super().format(record))
        message, error = record.getMessage(), record.exc_info and record.exc_info[1]
        return printable(f"{message} ({error!r})" if error and str(error) not in message else message)


def _debugging() -> bool:
    return bool(os.environ.get("GRAPHPALACE_DEBUG"))


def _is_closed_pipe(error: BaseException) -> bool:
    if sys.platform == "win32" and isinstance(error, OSError) and error.errno == errno.EINVAL:
        return error.filename is None  # a bad file name has the same code
    return isinstance(error, BrokenPipeError)


def _was_interrupted(error: BaseException | None) -> bool:
    """The database and click's prompts turn Ctrl-C into errors of their own."""
    while error is not None and not isinstance(error, KeyboardInterrupt):
        error = error.__cause__ or error.__context__
    return error is not None
