"""Run a user's query on a copy of a graph, in a process of its own.

DuckDB's own limits miss a single huge value, and cannot interrupt the making of one. A process can always be ended,
and takes nothing with it.
"""

import os
import pickle
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import duckdb

from graphpalace.errors import InputError, MissingExtraError, PalaceError

Table = dict[str, list[Any]]

_WORKER = Path(__file__).with_name("graph_copy.py")
_PGQ = "SQL/PGQ (GRAPH_TABLE) uses the duckpgq extension, which `graphpalace graph install-pgq` downloads and which"


class Limits(NamedTuple):
    rows: int
    seconds: float
    megabytes: int


def run(tables: dict[str, Table], sql: str, parameters: list[Any], limits: Limits) -> list[dict[str, Any]]:
    extension = os.path.expanduser(os.environ.get("GRAPHPALACE_DUCKPGQ", ""))  # noqa: PTH111 (Path("") is ".")
    outcome, result = _ask((tables, sql, parameters, limits.rows, limits.megabytes, extension), limits.seconds)
    if outcome == "rows":
        return list(result)
    if outcome == "pgq" and not extension:
        raise MissingExtraError(f"DuckDB {duckdb.__version__} could not load duckpgq: {result}\n{_PGQ}", "pgq")
    problems = {
        "pgq": f"GRAPHPALACE_DUCKPGQ must name a build of duckpgq for DuckDB {duckdb.__version__}. {result}",
        "parameters": "A GRAPH_TABLE query takes no parameters. Write the values in the query, or use plain SQL.",
        "time": f"The query took over {limits.seconds:g} seconds. Narrow it, or bound its recursion.",
        "memory": f"The graph and the query need over {limits.megabytes} MB. Narrow the query, or allow more memory.",
        "too many": f"The query gives over {limits.rows:,} rows. Add a LIMIT, or aggregate.",
        "refused": "Give one read-only query, such as: SELECT kind, count(*) FROM nodes GROUP BY kind",
        "failed": f"The query failed. It can read the tables nodes and edges, and nothing else. {result}",
    }
    raise InputError(problems[outcome])


def _ask(job: tuple[object, ...], seconds: float) -> tuple[str, Any]:
    # The worker must find the DuckDB that this process found.
    environment = os.environ | {"PYTHONPATH": str(Path(duckdb.__file__).parents[1]), "OPENBLAS_NUM_THREADS": "1"}
    pipe, command = subprocess.PIPE, [sys.executable, "-P", str(_WORKER)]
    try:
        worker = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=environment)
    except OSError as error:
        raise PalaceError(f"Graph queries need to start Python, and cannot: {error}. Check sys.executable.") from error
    assert worker.stdin and worker.stdout
    late = threading.Event()

    def stop() -> None:
        late.set()
        worker.kill()

    timer = threading.Timer(seconds, stop)
    try:
        pickle.dump(job, worker.stdin)
        worker.stdin.flush()
        answer: tuple[str, Any] = pickle.load(worker.stdout)
        if answer[0] == "ready":  # making the copy is not the query's time
            timer.start()
            answer = pickle.load(worker.stdout)
    except (OSError, EOFError, pickle.UnpicklingError) as error:
        if late.is_set():
            return "time", None
        raise PalaceError("The query's process ended early, perhaps for want of memory. Narrow the query.") from error
    finally:
        timer.cancel()
        worker.kill()
        with suppress(OSError), worker:
            pass  # closes the pipes, and waits
    return answer


def install_pgq() -> None:
    try:
        with duckdb.connect() as connection:
            connection.execute("INSTALL duckpgq FROM community; LOAD duckpgq")
    except duckdb.Error as error:
        raise PalaceError(
            f"duckpgq could not be installed for DuckDB {duckdb.__version__}: {error}\n"
            'It is built for a few releases only. Check the network, and in your clone run: pip install ".[pgq]"'
        ) from error
