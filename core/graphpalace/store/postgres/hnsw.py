"""The HNSW index of a large collection's vectors. It is a cache: a partial index, which no migration makes.

Every role can read the catalogue, and no purge rewrites it. So an index knows its collection only by 16 bits of a hash,
which tell nothing of a name. Collections that have those in common share the index, and queries keep them apart.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from graphpalace.store.reader import Reader

PREFIX = "hnsw_"
WIDEST = 4000
"""pgvector indexes no wider vectors."""

_BUCKET = "hashtext(tenant || collection) & 65535"
_BEAM = 1000  # the widest that pgvector takes; one of 200 lost 3% of the hits among 200,000 passages
_MOST_VISITED = 4096
# With no statistics of the hash, the planner would expect a handful of rows, and sort them.
_SCANNING = {
    "enable_sort": "off",
    "hnsw.ef_search": _BEAM,
    "hnsw.iterative_scan": "relaxed_order",
    "hnsw.max_scan_tuples": _MOST_VISITED,
}


class Hnsw(NamedTuple):
    generation: int
    width: int
    bucket: int

    @property
    def name(self) -> str:
        return f"{PREFIX}{self.generation:d}_{self.width:d}_{self.bucket:d}"

    def key(self, vector_schema: str = "") -> str:
        """A schema comes with its dot."""
        return f"(embedding::{vector_schema}halfvec({self.width:d}))"

    def covers(self, vector_schema: str = "") -> str:
        """A query must repeat this condition to use the index."""
        sound = f"{vector_schema}vector_dims(embedding) = {self.width:d}"
        return f"{_BUCKET} = {self.bucket:d} AND generation = {self.generation:d} AND {sound}"


def look_up(reader: Reader, collection: str, generation: int, width: int) -> tuple[Hnsw, bool]:
    """The index that a collection should have, and whether it is finished."""
    ((bucket, is_finished),) = reader.connection.execute(
        f"SELECT {_BUCKET}, EXISTS (SELECT FROM pg_index JOIN pg_attribute ON attrelid = indexrelid "
        f"WHERE indexrelid = to_regclass(?::text || ({_BUCKET})) AND indisvalid AND attstattarget = 0) "
        "FROM (VALUES (?::text, ?::text)) AS own (tenant, collection)",
        [Hnsw(generation, width, 0).name.removesuffix("0"), reader.tenant, collection],
    )
    return Hnsw(generation, width, bucket), is_finished


@contextmanager
def scanning(reader: Reader) -> Iterator[None]:
    """Within this, a query walks the index, and gives up if its filters let too few of the nearest pass."""
    settings = ", ".join(f"set_config('{name}', '{value}', true)" for name, value in _SCANNING.items())
    reader.connection.execute(f"SELECT {settings}")
    yield
    reader.connection.execute("SELECT set_config('enable_sort', NULL, true)")
