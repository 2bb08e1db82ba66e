"""Find the records of tool use that a message needs: the command that did a job before, or what fixed an error.

A command seldom has the words of the request, and the records of one job are many and alike. So search alone would not
do: they are found by their purpose, by the request that they answered, or by the error that they quote.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice, takewhile
from typing import NamedTuple

from graphpalace.context.exchanges import after, by_model
from graphpalace.engine import Engine
from graphpalace.model import MEMORIES, Drawer, Hit
from graphpalace.selection import Selection
from graphpalace.store import conversations
from graphpalace.text.terms import words

_RECORD = re.compile(
    r"(?:To (?P<purpose>[a-z ]+), )?`(?P<command>.+?)` (?:worked\.|started\.|(?P<failed>failed))"
    r"(?P<story> (?:It|`(?P<instead_of>.+?)`) had failed)?(?: with \"(?P<error>.+)\"\.)?"
)
_ASKS_TO = {
    "run the tests": r"(?:py|unit)?tests?|testing|specs|suite",
    "start the dev server": r"(?:dev|local|development) server|locally|(?:start|run|launch|boot|spin|fire|bring)\b"
    r".{0,20}\b(?:server|app|site|frontend|backend)",
    "deploy": r"(?:re)?deploy\w*|ship|roll out|to (?:prod|production|staging)|go live",
    "build": r"(?:re)?build(?! an? )|(?:re)?compiles?",
    "lint": r"lint\w*",
    "check the types": r"type[ -]?check\w*|type errors?|the types",
    "format the code": r"reformat|formatter|format (?:the|this|it|everything|all)",
    "install the dependencies": r"dependencies|deps|(?:re)?install|set up the (?:project|repo\w*|env\w*)",
    "migrate the database": r"migrat\w+",
}
_CUES = {purpose: re.compile(rf"\b(?:{cue})\b", re.I) for purpose, cue in _ASKS_TO.items()}
_FOR_A_PART = re.compile(r"::| (?:-k|-t|-run|--grep|--filter|--tests|-Dtest)\b|test_\w+\.|[._](?:test|spec)\.\w")
_CHORE = re.compile(r"(?:git|gh|curl|rm|cp|mv|chmod|p?kill) ")
_LONGEST_REQUEST = 300
_BARE_REQUEST, _REPORTS = 4, 2
_SAME_REQUEST, _NEARLY = 0.6, 0.9
_MOST_TRIED, _WINGS, _LATEST_RECORDS = 5, 3, 200
_SHARE_OF_AN_ERROR, _FEWEST_WORDS_OF_AN_ERROR = 0.85, 2


class _Run(NamedTuple):
    """A record of one command."""

    drawer: Drawer
    purpose: str | None
    command: str
    failed: bool
    is_a_fix: bool
    instead_of: str | None
    error: str


def commands_for(
    engine: Engine, tenant: str, selection: Selection, question: str, found: Sequence[Hit], hits: list[Hit]
) -> tuple[list[Hit], list[Hit]]:
    """The records to give first, and the other `hits` without those that would repeat or contradict them.

    `found` is all that search found for the message, even what the model sees already.
    """
    finder = _Finder(engine, tenant, selection, found)
    runs = finder.fixes(question) or (finder.for_request(question) if len(question) <= _LONGEST_REQUEST else [])
    told = {(run.drawer.wing, name) for run in runs for name in (run.purpose, run.command, run.instead_of) if name}
    others = _runs(hit.drawer for hit in hits)
    stale = {run.drawer.id for run in others if {(run.drawer.wing, run.purpose), _key(run)} & told}
    if runs and len(question.split()) <= _BARE_REQUEST:  # each earlier time, the model said how it went
        stale.update([hit.drawer.id for hit in hits if by_model(hit.drawer)][_REPORTS:])
    return [_hit_of(run, hits) for run in runs], [hit for hit in hits if hit.drawer.id not in stale]


class _Finder:
    def __init__(self, engine: Engine, tenant: str, selection: Selection, found: Sequence[Hit]) -> None:
        self._read, self._selection, self._found = partial(engine.store.read, tenant), selection, found
        self._runs = _runs(hit.drawer for hit in found)

    def fixes(self, question: str) -> list[_Run]:
        """For an error that the message quotes, what last mended it."""
        pasted = _words(question) if self._runs else set()
        met = [run for run in _newest_first(self._runs) if _is_among(_words(run.error), pasted)]
        for run in met[:_MOST_TRIED]:
            if not run.failed:
                return [run]
            later = (each for each in _runs(self._following(run.drawer)) if not each.failed)
            if fix := next((each for each in later if _mends(each, run)), None):
                return [fix] if fix.error == run.error else [run, fix]
        return []

    def for_request(self, question: str) -> list[_Run]:
        purposes = [purpose for purpose, cue in _CUES.items() if cue.search(question)]
        jobs = [self._latest(purpose, wing) for purpose in purposes for wing in self._wings()]
        answers = list(islice(self._answers(question, purposes), 1))
        known = _newest_first([*answers, *(run for job in jobs for run in job)])
        chosen: dict[tuple[str, str], _Run] = {}
        for run in [
            *_current(answers, known),
            *(run for job in jobs for run in _latest_and_usual(_current(job, known))),
        ]:
            chosen.setdefault(_key(run), run)
        return list(chosen.values())

    def _wings(self) -> list[str]:
        drawers = [*(hit.drawer for hit in self._found[:1]), *(run.drawer for run in self._runs)]
        return list(dict.fromkeys(drawer.wing for drawer in drawers))[:_WINGS]

    def _latest(self, purpose: str, wing: str) -> list[_Run]:
        selection, start = replace(self._selection, wing=wing), f"To {purpose}, `"
        with self._read() as reader:
            records = conversations.latest_of_tools(reader, selection, start, _LATEST_RECORDS)
        return _runs(record.drawer(MEMORIES) for record in records)

    def _answers(self, question: str, purposes: Sequence[str]) -> Iterator[_Run]:
        """What did the job when the user asked much the same, the latest time first."""
        alike = [hit for hit in self._found if hit.drawer.role == "user" and hit.similarity >= _SAME_REQUEST]
        best, asked = max((hit.similarity for hit in alike), default=0.0), set(words(question))
        requests = [hit.drawer for hit in alike if self._runs and hit.similarity >= _NEARLY * best]

        def fit(run: _Run) -> tuple[object, ...]:
            is_named = not asked.isdisjoint(words(run.command))
            return run.purpose in purposes, is_named or not _CHORE.match(run.command), not run.purpose, is_named

        for request in sorted(requests, key=_time, reverse=True)[:_MOST_TRIED]:
            turn = takewhile(lambda drawer: drawer.role != "user", self._following(request))
            if worked := [run for run in _runs(turn) if not run.failed]:
                yield max(reversed(worked), key=fit)

    def _following(self, drawer: Drawer) -> list[Drawer]:
        with self._read() as reader:
            records = conversations.at(reader, self._selection, set(after(drawer))) if drawer.conversation else []
        return sorted((record.drawer(MEMORIES) for record in records), key=lambda each: each.position or 0)


def _runs(drawers: Iterable[Drawer]) -> list[_Run]:
    matches = ((drawer, _RECORD.match(drawer.content)) for drawer in drawers if drawer.role == "tool")
    return [
        _Run(
            drawer,
            it["purpose"],
            it["command"],
            bool(it["failed"]),
            bool(it["story"]),
            it["instead_of"],
            it["error"] or "",
        )
        for drawer, it in matches
        if it
    ]


def _key(run: _Run) -> tuple[str, str]:
    return run.drawer.wing, run.command


def _time(drawer: Drawer) -> tuple[object, ...]:
    return drawer.at, drawer.position or 0


def _newest_first(runs: Iterable[_Run]) -> list[_Run]:
    return sorted(runs, key=lambda run: _time(run.drawer), reverse=True)


def _current(runs: Iterable[_Run], known: Iterable[_Run]) -> list[_Run]:
    """Those that worked, and have not since failed and had another command take their place."""
    replaced = {(run.drawer.wing, run.instead_of): _time(run.drawer) for run in reversed(list(known))}
    return [run for run in runs if not run.failed and _time(run.drawer) >= replaced.get(_key(run), ())]


def _latest_and_usual(runs: Sequence[_Run]) -> list[_Run]:
    """Those for one file or test give way. Not all of them can be told, so the one that most chats used comes too."""
    runs = [run for run in runs if not _FOR_A_PART.search(run.command)] or runs[:1]
    chats = Counter(command for command, _ in {(run.command, run.drawer.conversation) for run in runs})
    return [max(runs, key=lambda run: (chats[run.command], -len(run.command))), runs[0]] if runs else []


def _mends(run: _Run, failure: _Run) -> bool:
    return failure.command in (run.command, run.instead_of) or (bool(run.purpose) and run.purpose == failure.purpose)


def _words(text: str) -> set[str]:
    """Line numbers, ports and times differ from one occurrence of an error to the next."""
    return {word for word in words(text) if word.isalpha()}


def _is_among(error: set[str], pasted: set[str]) -> bool:
    return len(error) >= _FEWEST_WORDS_OF_AN_ERROR and len(error & pasted) >= _SHARE_OF_AN_ERROR * len(error)


def _hit_of(run: _Run, hits: Sequence[Hit]) -> Hit:
    score = max((hit.score for hit in hits), default=1.0)
    return Hit(drawer=run.drawer, score=score, similarity=1.0, excerpt=run.drawer.content, why={"command": score})
