"""How much of a request's evidence reaches the model, and what the memory costs in cl100k tokens."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from statistics import fmean
from types import SimpleNamespace

import click
from llama_index.core.utils import get_tokenizer
from tqdm import tqdm

from benchmarks import chats
from benchmarks.chats import Chat, Person, Piece
from benchmarks.scoring import print_table
from benchmarks.vector_cache import CachedEmbedder
from graphpalace import Hit, Palace
from graphpalace_plugins.hooks import Session

RUN, ENOUGH_WORDS, ENOUGH_OF_A_SHORT_MESSAGE = 6, 25, 0.8
TURNS, TOKENS_PER_TURN, CACHED_PRICE = 16, 470, 0.1
LONG_CHATS = 5
WORDS_OF_A_USE = 4

Figures = defaultdict[str, list[float]]


def tokens(text: str) -> int:
    return len(get_tokenizer()(text))


@cache
def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def share_given(text: str, evidence: Sequence[Piece]) -> float:
    """A message counts if 25 of its words, or four fifths of a short one, are in the text in runs of six."""
    given = f" {' '.join(_words.__wrapped__(text))} "

    def is_given(message: str) -> bool:
        words = _words(message)
        run = min(RUN, len(words))
        starts = [
            start for start in range(len(words) - run + 1) if f" {' '.join(words[start : start + run])} " in given
        ]
        covered = {start + step for start in starts for step in range(run)}
        return bool(words) and len(covered) >= min(ENOUGH_WORDS, ENOUGH_OF_A_SHORT_MESSAGE * len(words))

    return 100 * fmean(any(map(is_given, piece)) for piece in evidence)


def replay(session: Session, chat: Chat, turns: int | None = None) -> Iterator[tuple[int, str, str, bool]]:
    """For each user message: its position, its own block, all the memory in view, and whether the request extends."""
    history = [{"role": message.role, "content": message.content} for message in chat.messages]
    before: list[dict[str, str]] = []
    for position in [position for position, message in enumerate(history) if message["role"] == "user"][:turns]:
        request = session.prepare(history[: position + 1])
        blocks = [sent["content"].removesuffix(own["content"]) for sent, own in zip(request, history, strict=False)]
        yield position, blocks[-1].strip(), "\n".join(blocks), request[: len(before)] == before
        before = request


def relative_cost(added: Sequence[int]) -> float:
    """The input cost of a chat with these blocks against one without. A request pays in full only for what is new."""

    def cost(new: Sequence[int]) -> float:
        return sum(count * (1 + CACHED_PRICE * later) for later, count in enumerate(reversed(new)))

    return cost([TOKENS_PER_TURN + count for count in added]) / cost([TOKENS_PER_TURN] * len(added))


def measure(person: Person, palace: Palace, clock: SimpleNamespace, figures: Figures, learn: bool = False) -> None:
    is_replayed = any(chat.evidence for chat in person.chats)
    long = [chat.name for chat in person.chats if sum(m.role == "assistant" for m in chat.messages) >= TURNS]
    for chat in tqdm(person.chats, desc=person.name, leave=False, unit="chat"):
        clock.now = chat.messages[0].at
        session = Session(palace, conversation=chat.name, strict=True)
        if is_replayed:
            _measure_turns(session, chat, figures, learn)
        elif chat.name in long[-LONG_CHATS:]:
            _, blocks, _, extends = zip(*replay(session, chat, TURNS), strict=True)
            figures["cost"].append(relative_cost(list(map(tokens, blocks))))
            figures["extends"] += extends[1:]
        palace.add_messages(chat.messages, conversation=chat.name)
    for request in tqdm(person.requests, desc=person.name, leave=False, unit="request"):
        clock.now = request.now
        block = Session(palace, strict=True).context(request.text)
        _score(block, request.evidence, figures)
        for value, change in request.outdated:
            is_given = value.casefold() in block.casefold()
            figures["outdated"].append(100 * (is_given and not share_given(block, [change])))


def _measure_turns(session: Session, chat: Chat, figures: Figures, learn: bool) -> None:
    added = []
    for position, block, in_view, extends in replay(session, chat):
        added.append(tokens(block))
        if len(added) == TURNS:
            figures["cost"].append(relative_cost(added))
        if position:
            figures["mid-chat"].append(added[-1])
            figures["extends"].append(extends)
        if evidence := chat.evidence.get(position):
            *earlier, request = (message.content for message in chat.messages[: position + 1])
            _score(Session(session.palace, strict=True).context(request, prompt=earlier), evidence, figures)
            figures["in view"].append(share_given(in_view, evidence))
            figures["tokens in view"].append(tokens(in_view))
        if learn and position + 1 < len(chat.messages):
            request, reply = (message.content for message in chat.messages[position : position + 2])
            if used := used_by(reply, request, session.last_recall):
                session.reward(used)
            figures["rewarded"].append(len(used))


def used_by(reply: str, request: str, hits: Sequence[Hit]) -> list[str]:
    """The hits that a reply draws on: it has several words that only they have, and that the request has not."""
    own = [set(_words.__wrapped__(hit.excerpt)) for hit in hits]
    holders = Counter(word for words in own for word in words)
    taken = {word for word in set(_words(reply)) - set(_words(request)) if len(word) > 3 and holders[word] <= 2}
    return [hit.drawer.id for hit, words in zip(hits, own, strict=True) if len(words & taken) >= WORDS_OF_A_USE]


def _score(block: str, evidence: Sequence[Piece], figures: Figures) -> None:
    figures["evidence"].append(share_given(block, evidence))
    figures["tokens"].append(tokens(block))


def report(results: dict[str, Figures]) -> None:
    header = ["Data", "Requests", "Evidence given, %", "Mean tokens", "Most tokens"]
    rows = [
        [name, len(of["tokens"]), fmean(of["evidence"]), round(fmean(of["tokens"])), max(of["tokens"])]
        for name, of in results.items()
    ]
    print_table(header, rows)
    labels = {
        "in view": "evidence in view, turn by turn, %",
        "tokens in view": "tokens of memory in view at a request",
        "mid-chat": "tokens added to a mid-chat turn",
        "outdated": "outdated items given without what replaced them, %",
        "rewarded": "memories rewarded for a reply",
        "extends": "share of requests that extend the one before",
        "cost": f"input cost of {TURNS} turns against no memory",
    }
    rows = [
        [f"{name}: {label}", len(of[key]), f"{fmean(of[key]):,.2f}", f"{max(of[key]):,.2f}"]
        for name, of in results.items()
        for key, label in labels.items()
        if of[key]
    ]
    print_table(["Also", "Cases", "Mean", "Most"], rows)


_DATA = click.Path(exists=True, path_type=Path)


@click.command(help=__doc__)
@click.option("--locomo", type=_DATA)
@click.option("--rhelm", type=_DATA)
@click.option("--memora", type=_DATA)
@click.option("--realmem", type=_DATA)
@click.option("--tuning", is_flag=True, help="Use the people to tune on: the first three, or LoCoMo's first five.")
@click.option("--vectors", type=click.Path(path_type=Path), help="Keep the vectors in this file, to run again quickly.")
@click.option("--embedder", "other", help="Another than the default. Its vectors are not kept.")
@click.option("--learn-from-replies", is_flag=True, help="Reward the memories that each reply of RealMem uses.")
def main(tuning: bool, vectors: Path | None, other: str | None, learn_from_replies: bool, **files: Path | None) -> None:
    embedder, clock = other or CachedEmbedder(vectors), SimpleNamespace(now=None)
    config = {"embedding": {"wait_seconds": 600}}
    results: dict[str, Figures] = {}
    for name, path in files.items():
        people, first = list(getattr(chats, name)(path)) if path else [], 5 if name == "locomo" else 3
        for person in people[:first] if tuning else people[first:]:
            with Palace(":memory:", embedder=embedder, config=config, clock=lambda: clock.now) as palace:
                measure(person, palace, clock, results.setdefault(name, defaultdict(list)), learn_from_replies)
    report(results)


if __name__ == "__main__":
    main()
