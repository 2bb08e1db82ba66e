"""Turn what went wrong with PostgreSQL into an error that names the cause and the fix."""

from collections.abc import Iterator
from contextlib import contextmanager

import psycopg
from psycopg import errors
from psycopg_pool import PoolClosed

from graphpalace import waits
from graphpalace.errors import StorageError
from graphpalace.store.postgres.locks import HeldError
from graphpalace.store.postgres.session import NoAnswerError

CANNOT_CONNECT = "Check that the server is up, has room, and accepts the URL's user and password."
_LOST = (
    "Check that the server is up, and try again. "
    "A write is also cut off if its process stops for a minute while another waits for it."
)
_ADVICE: dict[type[Exception], str] = {
    errors.InsufficientPrivilege: "Grant the role that right, or have the owner open the palace once.",
    errors.DiskFull: "Make room on the server's disk.",
    errors.ReadOnlySqlTransaction: "The server is a replica, or is set to read only. Give the URL of the primary.",
    errors.AdminShutdown: _LOST,
    errors.ProtocolViolation: _LOST,  # as PgBouncer reports a lost server
    psycopg.OperationalError: _LOST,
}


def held(location: str, holder: str) -> StorageError:
    return waits.busy(f"The palace at {location} is held by {holder}")


def out_of_reach(location: str, cause: str, fix: str) -> StorageError:
    return waits.busy(f"The palace at {location} is out of reach: {cause}", fix)


@contextmanager
def translated(location: str, *, connecting: bool = False) -> Iterator[None]:
    try:
        yield
    except PoolClosed:
        raise StorageError(f"The palace at {location} is closed. Open it again with Palace(...).") from None
    except HeldError as error:
        raise held(location, str(error)) from None
    except NoAnswerError:
        cause = "its server does not answer, or a pooler has no connection free"
        raise out_of_reach(location, cause, "Check that the server is up, or enlarge the pooler's pool.") from None
    except psycopg.Error as error:
        # The details may quote a row, and a failed connection's error holds the connection and its password.
        cause = " ".join((error.diag.message_primary or str(error)).split())
        advice = CANNOT_CONNECT if connecting else _ADVICE.get(type(error), "The server's log may say more.")
        if "unsupported startup parameter" in cause:
            advice = "The pooler refuses it. Take it out of the URL and PGOPTIONS, and set it with ALTER ROLE."
        raise StorageError(f"The palace at {location} could not be read or written: {cause}\n{advice}") from None
