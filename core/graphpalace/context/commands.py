"""Find the records of tool use that a message needs: the command that did a job before, or what fixed an error.

A command seldom has the words of the request, and the records of one job are many and alike. So search alone would not
do: they are found by their purpose, by the request that they answered, or by the error that they quote. A request
without a cue has the purpose of the example that is nearest in meaning.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice, takewhile
from typing import NamedTuple

from graphpalace.context.exchanges import after, by_model
from graphpalace.context.need import need_of
from graphpalace.engine import Engine
from graphpalace.errors import EmbedderError
from graphpalace.model import MEMORIES, Drawer, Hit
from graphpalace.selection import Selection
from graphpalace.store import conversations
from graphpalace.text.terms import words

_RECORD = re.compile(
    r"(?:To (?P<purpose>[a-z ]+), )?`(?P<command>.+?)` (?:worked\.|started\.|(?P<failed>failed))"
    r"(?P<story> (?:It|`(?P<instead_of>.+?)`) had failed)?(?: with \"(?P<error>.+)\"\.)?"
)
_ASKS_TO = {
    "run the tests": r"(?:py|unit)?tests?|testing|specs|suite|e2e",
    "start the dev server": r"(?:dev|local|development) server|locally|preview|"
    r"(?:start|run|launch|boot|spin|fire|bring)\b(?: it up|.{0,20}\b(?:server|app|site|frontend|backend))",
    "deploy": r"(?:re)?deploy\w*|ship|roll out|to (?:prod|production|staging)|go live",
    "build": r"(?:re)?build(?! an? )|(?:re)?compiles?",
    "lint": r"lint\w*",
    "check the types": r"type[ -]?check\w*|type errors?|the types",
    "format the code": r"reformat|formatter|format (?:the|this|it|everything|all)",
    "install the dependencies": r"dependencies|deps|(?:re)?install|set up the (?:project|repo\w*|env\w*)",
    "migrate the database": r"migrat\w+",
}
_CUES = {purpose: re.compile(rf"\b(?:{cue})\b", re.I) for purpose, cue in _ASKS_TO.items()}
_EXAMPLES = {
    "run the tests": "run the tests|check that nothing is broken|does it still work|does everything pass|run the CI",
    "start the dev server": "start it|launch the app|get it running|show it in the browser|preview the site",
    "deploy": "deploy it|release the new version|publish it|put it live",
    "build": "build it|compile the project|make a binary|package the app|build the apk",
    "lint": "run the linter|check the code style|are there any warnings",
    "check the types": "check the types",
    "format the code": "format the code|fix the indentation and whitespace",
    "install the dependencies": "install the dependencies|fetch the packages|set up the environment",
    "migrate the database": "run the migrations|update the database schema|apply the changes to the database",
    "generate the code": "regenerate the code|run the code generator|update the generated files",
    "": "fix the bug|add a feature|change the colour|explain this code|rename it|write the docs|commit it|undo that|"
    "stop it|delete it|review my changes|go on|how does it work|make it simpler|"
    "refactor the database code|show me the logs",
}
_ASKED = [(purpose, example) for purpose, examples in _EXAMPLES.items() for example in examples.split("|")]
_ASKS_ABOUT = re.compile(r"\W*(?:what|why|who|when|where|which|explain)\b", re.I)
_DESTROYING = "To delete or undo something, `"
_FOR_A_PART = re.compile(r"::| (?:-k|-t|-run|--grep|--filter|--tests|-Dtest)\b|test_\w+\.|[._](?:test|spec)\.\w")
_CHORE = re.compile(r"(?:cd .+? && )?(?:git|gh|curl|rm|cp|mv|chmod|p?kill) ")
_LONGEST_REQUEST = 300
_BARE_REQUEST, _REPORTS = 4, 2
_SAME_REQUEST, _NEARLY = 0.6, 0.9
_LIKE_AN_EXAMPLE, _LIKE_A_RECORD = 0.45, 0.35
_SHORT_REQUEST = 12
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
    engine: Engine,
    tenant: str,
    selection: Selection,
    project: str | None,
    question: str,
    found: Sequence[Hit],
    hits: list[Hit],
) -> tuple[list[Hit], list[Hit]]:
    """The records to give first, and the other `hits` without those that would repeat or contradict them.

    `found` is all that search found for the message, even what the model sees already. A command that deletes or
    undoes something is never among the first, and stays among the others only for a question about the past.
    """
    finder = _Finder(engine, tenant, selection, selection.wing or project, found)
    runs = finder.fixes(question) or (finder.for_request(question) if len(question) <= _LONGEST_REQUEST else [])
    told = {(run.drawer.wing, name) for run in runs for name in (run.purpose, run.command, run.instead_of) if name}
    others = _runs(hit.drawer for hit in hits)
    stale = {run.drawer.id for run in others if {(run.drawer.wing, run.purpose), _key(run)} & told}
    destroying = [hit.drawer.id for hit in hits if _destroys(hit.drawer)]
    if destroying and (_cued(question) or not need_of(question).past):
        stale.update(destroying)
    if runs and len(question.split()) <= _BARE_REQUEST:  # each earlier time, the model said how it went
        stale.update([hit.drawer.id for hit in hits if by_model(hit.drawer)][_REPORTS:])
    return [_hit_of(run, hits) for run in runs], [hit for hit in hits if hit.drawer.id not in stale]


class _Finder:
    def __init__(
        self, engine: Engine, tenant: str, selection: Selection, wing: str | None, found: Sequence[Hit]
    ) -> None:
        self._encoder, self._wing = engine.encoder, wing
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
        is_short = _is_a_short_request(question)
        purposes = _cued(question) or (self._meant(question) if is_short else [])
        jobs = [job for purpose in purposes for job in self._jobs(purpose)]
        answers = list(islice(self._answers(question, purposes), 1)) or (self._likest() if is_short else [])
        known = _newest_first([*answers, *(run for job in jobs for run in job)])
        chosen: dict[tuple[str, str], _Run] = {}
        for run in [
            *_current(answers, known),
            *(run for job in jobs for run in _latest_and_usual(_current(job, known))),
        ]:
            chosen.setdefault(_key(run), run)
        return list(chosen.values())

    def _meant(self, question: str) -> list[str]:
        """The purpose of the nearest example. Nothing is embedded for a palace that has no records."""
        if not (self._encoder.loaded and self._latest("To ", self._wing, 1)):
            return []
        try:
            embedder = self._encoder.load()
            asked = embedder.last_query.get(question)
            asked = self._encoder.query(question)[1] if asked is None else asked
            cosines = embedder.documents([example for _, example in _ASKED], remember=True) @ asked
        except EmbedderError:  # search has reported it
            return []
        likeness = (cosines.max() - embedder.baseline_cosine) / (1 - embedder.baseline_cosine)
        purpose = _ASKED[int(cosines.argmax())][0]
        return [purpose] if purpose and likeness >= _LIKE_AN_EXAMPLE else []

    def _likest(self) -> list[_Run]:
        """The command whose record is near the request in meaning, among those that have no purpose."""
        similarity = {hit.drawer.id: hit.similarity for hit in self._found}
        runs = [run for run in self._runs if not (run.failed or run.purpose or _CHORE.match(run.command))]
        runs = [run for run in runs if similarity[run.drawer.id] >= _LIKE_A_RECORD]
        return [max(runs, key=lambda run: similarity[run.drawer.id])] if runs else []

    def _jobs(self, purpose: str) -> list[list[_Run]]:
        """Its runs in each wing that may be meant. A narrower purpose, as "run the tests end to end", comes apart."""
        start = f"To {purpose}"
        drawers = [*(hit.drawer for hit in self._found[:1]), *(run.drawer for run in self._runs)]
        wings = list(dict.fromkeys(filter(None, [self._wing, *(drawer.wing for drawer in drawers)])))[:_WINGS]
        runs = [run for wing in wings for run in _runs(self._latest(start, wing))]
        if not (runs or self._wing):
            anywhere = _runs(self._latest(start, None))
            runs = anywhere if len({run.drawer.wing for run in anywhere}) == 1 else []
        jobs: dict[tuple[str, str | None], list[_Run]] = {}
        for run in sorted(runs, key=lambda run: run.purpose != purpose):
            jobs.setdefault((run.drawer.wing, run.purpose), []).append(run)
        return list(jobs.values())

    def _latest(self, start: str, wing: str | None, count: int = _LATEST_RECORDS) -> list[Drawer]:
        with self._read() as reader:
            records = conversations.latest_of_tools(reader, replace(self._selection, wing=wing), start, count)
        return [record.drawer(MEMORIES) for record in records]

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


def _cued(question: str) -> list[str]:
    return [purpose for purpose, cue in _CUES.items() if cue.search(question)]


def _is_a_short_request(question: str) -> bool:
    """Nearness in meaning tells only the topic, which a long message or a question about it would share."""
    return len(question.split()) <= _SHORT_REQUEST and not (_ASKS_ABOUT.match(question) or need_of(question).nothing)


def _destroys(drawer: Drawer) -> bool:
    return drawer.role == "tool" and drawer.content.startswith(_DESTROYING)


def _runs(drawers: Iterable[Drawer]) -> list[_Run]:
    """Those that may be offered."""
    records = (drawer for drawer in drawers if drawer.role == "tool" and not _destroys(drawer))
    matches = ((drawer, _RECORD.match(drawer.content)) for drawer in records)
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
