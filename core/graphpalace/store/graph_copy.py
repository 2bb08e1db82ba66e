"""The process that answers one graph query, for `graph_query.py`. It imports only DuckDB, so that it starts quickly."""

import json
import os
import pickle
import re
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import duckdb

_ROWS_PER_INSERT = 8192
_NUMBERS = ("weight", "strength")
_MEGABYTES_BESIDE_DUCKDB = 512
_PROPERTY_GRAPH = """CREATE PROPERTY GRAPH palace VERTEX TABLES (nodes)
EDGE TABLES (edges SOURCE KEY (src) REFERENCES nodes (id) DESTINATION KEY (dst) REFERENCES nodes (id))"""
_GRAPH_TABLE = re.compile(rb"graph_table\s*\(", re.IGNORECASE)
_SURROGATE = re.compile("[\ud800-\udfff]")

Connection = duckdb.DuckDBPyConnection


def _answer(job: tuple[Any, ...], ready: Callable[[], None]) -> tuple[str, Any]:
    tables, sql, parameters, most_rows, megabytes, extension = job
    if parameters and any(_GRAPH_TABLE.match(sql.encode(), start) for start, _ in duckdb.tokenize(sql)):
        return "parameters", None
    sql = from_first_word(sql)
    _limit_memory(megabytes)
    connection = duckdb.connect(
        config={
            "threads": 1,
            "memory_limit": f"{megabytes}MB",
            "temp_directory": "",
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "allow_unsigned_extensions": bool(extension),
        }
    )
    connection.execute("SET python_enable_replacements = false; SET enable_progress_bar = false")
    for name, table in tables.items():
        _create(connection, name, table)
    tables.clear()
    no_pgq = _load_pgq(connection, extension) if "graph_table" in sql.lower() else None
    connection.execute("SET enable_external_access = false; SET lock_configuration = true")
    ready()
    try:
        if not _is_one_query(connection, sql):
            return "refused", None
    except duckdb.ParserException:
        if no_pgq:
            return "pgq", no_pgq
        raise
    rows = connection.execute(sql, parameters or None).fetchmany(most_rows + 1)
    if len(rows) > most_rows:
        return "too many", None
    names = _distinct([column[0] for column in connection.description])
    return "rows", [dict(zip(names, row, strict=True)) for row in rows]


def from_first_word(sql: str) -> str:
    """duckpgq's parser fails on an opening `--` comment."""
    starts = (start for start, kind in duckdb.tokenize(sql) if kind != duckdb.token_type.comment)
    return sql.encode()[next(starts, 0) :].decode()


def _limit_memory(megabytes: int) -> None:
    """Stop what DuckDB does not count. Only Linux enforces this."""
    if sys.platform == "linux":
        import resource

        with suppress(ValueError):  # a lower limit is in force
            resource.setrlimit(resource.RLIMIT_DATA, ((megabytes + _MEGABYTES_BESIDE_DUCKDB) * 2**20,) * 2)


def _create(connection: Connection, name: str, table: dict[str, list[Any]]) -> None:
    types = {column: "DOUBLE" if column in _NUMBERS else "VARCHAR" for column in table}
    connection.execute(f"CREATE TABLE {name} ({', '.join(map(' '.join, types.items()))})")
    unpacked = ", ".join(f"""unnest(from_json(?, '["{kind}"]'))""" for kind in types.values())
    for first in range(0, len(table["kind"]), _ROWS_PER_INSERT):
        texts = [json.dumps(values[first : first + _ROWS_PER_INSERT], ensure_ascii=False) for values in table.values()]
        connection.execute(f"INSERT INTO {name} SELECT {unpacked}", [_SURROGATE.sub("\ufffd", text) for text in texts])


def _load_pgq(connection: Connection, file: str) -> str | None:
    """Returns what went wrong, if anything. That matters only if the query turns out to need the extension."""
    try:
        connection.execute("LOAD '" + file.replace("'", "''") + "'" if file else "LOAD duckpgq")
    except duckdb.Error as error:
        return str(error)
    connection.execute(_PROPERTY_GRAPH)
    return None


def _is_one_query(connection: Connection, sql: str) -> bool:
    kinds = [statement.type.name for statement in connection.extract_statements(sql)]
    if kinds == ["EXTENSION"]:  # all that duckpgq parses has this type, whether it reads or writes
        return sql.upper().startswith(("SELECT", "FROM", "WITH", "("))
    return kinds == ["SELECT"]


def _distinct(names: list[str]) -> list[str]:
    """Two columns with one name would be one key, and the first would be lost."""
    found: list[str] = []
    for name in names:
        free, number = name, 0
        while free in found or (number and free in names):
            number += 1
            free = f"{name}_{number}"
        found.append(free)
    return found


def _exit_with_parent() -> None:
    os.read(0, 1)
    os._exit(1)


def main() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever DuckDB prints is no reply

    def reply(outcome: str, result: object = None) -> None:
        replies.write(pickle.dumps((outcome, result)))
        replies.flush()

    job = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    try:
        reply(*_answer(job, lambda: reply("ready")))
    except (duckdb.OutOfMemoryException, MemoryError):
        reply("memory")
    except Exception as error:
        reply("memory" if "Out of Memory" in str(error) else "failed", str(error)[:2000])


if __name__ == "__main__":
    main()
