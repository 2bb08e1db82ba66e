"""Put what holds now before what it has replaced."""

import math
from typing import NamedTuple

from graphpalace.arrays import Mask
from graphpalace.checks import decode
from graphpalace.index.table import DrawerTable
from graphpalace.text.changes import conflicts
from graphpalace.text.home_and_work import changes_home_or_job
from graphpalace.text.query import Query

RIVALS = 10
"""How many of the best hits may conflict with the very best."""
_VERY_BEST = 3
_LONGEST_STATEMENT = 240
_OUTDATED_BY = 1.0


class Ranked(NamedTuple):
    row: int
    passage: int
    score: float
    similarity: float
    why: dict[str, float]


def latest_statement_first(table: DrawerTable, query: Query, ranked: list[Ranked]) -> list[Ranked]:
    """For a question about the present, the latest of some conflicting statements goes before the best of them."""
    if not query.of_the_present:
        return ranked
    said = {hit.row: text for hit in ranked[:RIVALS] if (text := _statement(table, hit))}
    for old in ranked[:_VERY_BEST]:
        if old.row not in said or old.why.get("exact") or old.why.get("trail"):
            continue
        place, record = ranked.index(old), table.records[old.row]
        later = [
            hit
            for hit in ranked[place + 1 : RIVALS]
            if hit.row in said
            and record.happened_at < (other := table.records[hit.row]).happened_at <= query.now
            and (other.speaker, other.wing) == (record.speaker, record.wing)
            and _replaces(said[hit.row], said[old.row], query.of_the_present)
        ]
        if later:
            latest = max(later, key=lambda hit: table.records[hit.row].happened_at)
            rest = [hit for hit in ranked[place:] if hit is not latest]
            return [*ranked[:place], _rescored(latest, "supersedes", old.score), *rest]
    return ranked


def _replaces(later: str, earlier: str, question: str) -> bool:
    return changes_home_or_job(later, earlier) or conflicts(later, earlier, question)


def _statement(table: DrawerTable, hit: Ranked) -> str:
    """The text of a short note, or of a short message of the user that asks nothing."""
    record = table.records[hit.row]
    is_own = record.kind == "note" or record.role == "user"
    is_plain = len(record.content) <= _LONGEST_STATEMENT and not record.content.endswith(b"?")
    return decode(record.content) if is_own and is_plain and not record.superseded_by else ""


def successors_first(table: DrawerTable, allowed: Mask, query: Query, ranked: list[Ranked]) -> list[Ranked]:
    """A memory that supersedes a hit takes its place, even if it shares no word with the query."""
    outdated = [hit for hit in ranked if table.records[hit.row].superseded_by]
    if not outdated:
        return ranked
    hits = {hit.row: hit for hit in ranked}
    lines = [_succession(table, allowed, query, old.row) for old in outdated]
    lines.sort(key=len)  # a longer line has the last word on the drawers that it shares
    leaders: dict[int, Ranked] = {}
    for line in lines:
        rivals = [hits[row] for row in line if row in hits] + [leaders.get(line[-1], hits[line[0]])]
        leaders[line[-1]] = max(rivals, key=lambda hit: hit.score)
    for line in lines:
        leader = leaders[line[-1]]
        for step, row in enumerate(reversed(line)):
            hit = hits.get(row) or Ranked(row, int(table.first_passage.values[row]), 0.0, leader.similarity, {})
            score = leader.score - step * _OUTDATED_BY
            if row == line[0] and row in hits:
                score = min(score, hit.score)
            hits[row] = _rescored(hit, "supersedes" if score > hit.score else "outdated", score)
    return sorted(hits.values(), key=lambda hit: -hit.score)


def _succession(table: DrawerTable, allowed: Mask, query: Query, row: int) -> list[int]:
    """A drawer and those that superseded it in turn, up to the time that the query asks about."""
    asked_about: float = query.as_of if query.as_of is not None and table.at.values[row] < query.as_of else query.now
    if table.at.values[row] > query.now:  # as a note on a trip to come
        asked_about = math.inf
    chain = [row]
    while (later := table.row_of.get(table.records[chain[-1]].superseded_by or "")) is not None:
        if later in chain or not allowed[later] or table.at.values[later] > asked_about:
            break
        chain.append(later)
    return chain


def _rescored(hit: Ranked, reason: str, score: float) -> Ranked:
    if score == hit.score:
        return hit
    return hit._replace(score=score, why=hit.why | {reason: hit.why.get(reason, 0) + score - hit.score})
