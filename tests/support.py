"""What many tests share: a cheap embedder, a clock that a test can move, and a look at a palace's files."""

import re
import zlib
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import psycopg

REPOSITORY = Path(__file__).parent.parent
BLOCK = re.compile("<graphpalace_memory>.*?</graphpalace_memory>", re.DOTALL)


class WordEmbedder:
    """Texts are near when they share words. Enough wherever meaning does not matter."""

    def __init__(self, name="words", width=64, salt=None):
        self.name, self.width, self.salt = name, width, salt or name
        self.texts = []

    def embed(self, texts):
        self.texts += texts
        vectors = np.zeros((len(texts), self.width), np.float32)
        for vector, text in zip(vectors, texts, strict=True):
            for word in re.findall(r"\w+", text.lower()):
                code = zlib.crc32(f"{word} {self.salt}".encode())
                vector[code % self.width] += 1 if code >> 16 & 1 else -1
                vector[(code >> 20) % self.width] += 0.7 if code >> 17 & 1 else -0.7
        return vectors


class Clock:
    def __init__(self, now=datetime(2025, 6, 15, 12, tzinfo=UTC)):
        self.now = now

    def __call__(self):
        return self.now

    def advance(self, **delta):
        self.now += timedelta(**delta)


def contents(found):
    """The texts of drawers or of hits."""
    return [getattr(item, "drawer", item).content for item in found]


def said(palace, conversation=None):
    """The stored messages as (role, text), in order."""
    drawers = [drawer for drawer in palace.list(conversation=conversation, order="stored") if drawer.role]
    if conversation:
        drawers.sort(key=lambda drawer: drawer.position)
    return [(drawer.role, drawer.content) for drawer in drawers]


def bytes_on_disk(folder):
    return b"".join(path.read_bytes() for path in sorted(folder.rglob("*")) if path.is_file())


@contextmanager
def connected(url):
    """A plain connection to the schema of a palace's URL."""
    database, schema = re.fullmatch(r"(.*)[?&]schema=(\w+)", url).groups()
    with psycopg.connect(database, autocommit=True) as connection:
        connection.execute(f"SET search_path = {schema}")
        yield connection


def stored_bytes(location):
    """All that a palace's files hold, dead rows too. On PostgreSQL: its tables and indexes, but not the log."""
    if isinstance(location, Path):
        return bytes_on_disk(location.parent)
    with connected(location) as connection:
        connection.execute("CHECKPOINT")
        files = connection.execute(
            "SELECT pg_read_binary_file(pg_relation_filepath(relation)) "
            "FROM pg_class, unnest(ARRAY[oid, reltoastrelid]) AS relation "
            "WHERE relnamespace = current_schema()::regnamespace AND pg_relation_filepath(relation) IS NOT NULL",
            binary=True,
        )
        return b"".join(file for (file,) in files)
