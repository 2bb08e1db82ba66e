"""What the swarm finds in palaces with planted faults, beside random and greedy inspection on the same budget."""

import random
import shutil
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from itertools import islice
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

import click
import numpy as np
import platformdirs

from benchmarks.corpus import Bare, chats, file_argument
from benchmarks.datasets import locomo
from benchmarks.planted import LONGEST_TOPIC, WINGS, Pair, Truth, pair, plant
from benchmarks.scoring import print_table
from graphpalace import Note, Palace

KINDS = ("tunnel", "merge", "duplicate", "conflict")
STRATEGIES = ("random", "greedy", "swarm")
_MOST_TOPICS = 240


class Cached:
    """The default model, with its vectors kept in a file."""

    name = "cached-minilm"

    def __init__(self, file: Path) -> None:
        self._file, self._model = file, Bare()
        self._known: dict[str, Any] = {}
        if file.exists():
            with np.load(file) as saved:
                self._known = dict(zip(saved["texts"].tolist(), saved["vectors"], strict=True))

    def embed(self, texts: Sequence[str]) -> Any:
        if new := list(set(texts) - self._known.keys()):
            self._known |= zip(new, self._model.embed(new), strict=True)
        return [self._known[text] for text in texts]

    def save(self) -> None:
        self._file.parent.mkdir(parents=True, exist_ok=True)
        np.savez(self._file, texts=list(self._known), vectors=list(self._known.values()))


def topics_of(file: Path, corpus: str) -> list[list[str]]:
    """The opening passages of each conversation that has enough."""
    if corpus == "longmemeval":
        conversations = chats(file)
    else:
        histories = islice(locomo(file), *((0, 5) if corpus == "locomo-tuning" else (5, 10)))
        conversations = [session for history in histories for session in history.sessions.values()]
    topics = ([each.content for each in chat if 40 <= len(each.content) <= 400] for chat in conversations)
    return [topic[:LONGEST_TOPIC] for topic in topics if len(topic) >= 14][:_MOST_TOPICS]


def proposed(palace: Palace) -> set[Pair]:
    found = set()
    for each in palace.swarm.proposals():
        sides = each.first, each.second
        ends = [(str(side.wing), str(side.room)) if each.kind in ("tunnel", "merge") else side.id for side in sides]
        found.add(pair(each.kind, *ends))
    return found


@contextmanager
def copy_of(file: Path, embedder: Cached, **options: Any) -> Iterator[Palace]:
    with tempfile.TemporaryDirectory() as to, Palace(shutil.copy(file, to), embedder=embedder, **options) as palace:
        yield palace


class Tally:
    def __init__(self) -> None:
        self.counts: Counter[tuple[str, str]] = Counter()
        self.ways: defaultdict[tuple[str, str, str], list[bool]] = defaultdict(list)
        self.series: defaultdict[str, list[float]] = defaultdict(list)

    def score(self, truth: Truth, found: set[Pair]) -> None:
        groups = {"planted": truth.faults, "proposed": found, "right": found & truth.faults.keys()}
        self.counts.update((kind, name) for name, pairs in groups.items() for kind, _ in pairs)
        for role, labels in (("fault", truth.faults), ("decoy", truth.decoys)):
            for each, way in labels.items():
                self.ways[each[0], role, way].append(each in found)

    def spread(self, name: str) -> str:
        values = self.series[name]
        return f"{fmean(values):,.1f} ± {stdev(values) if len(values) > 1 else 0:,.1f}"


def compare(file: Path, embedder: Cached, truth: Truth, seed: int, accuracy: Tally, tally: Tally) -> None:
    with copy_of(file, embedder) as palace:
        opening = palace.swarm.dream(stop=lambda: True)
        to_inspect = truth.faults.keys() - proposed(palace)
        start = time.perf_counter()
        full = palace.swarm.dream(strategy="full")
        accuracy.series["Seconds for a full scan"].append(time.perf_counter() - start)
        accuracy.score(truth, found := proposed(palace))
        accuracy.series["Drawers"].append(drawers := palace.count())
        accuracy.series["Rooms"].append(len(palace.rooms()))
    accuracy.series["Thousands of comparisons in a full scan"].append(full.spent / 1000)
    accuracy.series["Of those, % on opening checks and cues"].append(100 * (opening.spent + drawers) / full.spent)
    tally.series["opening"].append(len(truth.faults) - len(to_inspect))
    tally.series["full"].append(len(found & to_inspect))
    for strategy in STRATEGIES:
        with copy_of(file, embedder) as palace:
            palace.swarm.dream(strategy=strategy, budget=full.spent // 5, seed=seed)
            tally.series[strategy].append(len(proposed(palace) & to_inspect))
    tally.series["lead"].append(tally.series["swarm"][-1] - tally.series["greedy"][-1])


def long_run(topics: list[list[str]], embedder: Cached) -> None:
    """Five agents need 2,500 batches for 500 cycles, and finds to keep them from converging."""
    chance = random.Random(0)
    texts = [text for topic in topics for text in topic][:2800]
    texts += [f"Remember: {text}" for text in chance.sample(texts, len(texts) // 10)]
    notes = [Note(text, wing=chance.choice(WINGS), room=f"room {number}") for number, text in enumerate(texts)]
    with Palace(":memory:", embedder=embedder) as palace:
        palace.add_many(notes)
        print("\nA long run:", palace.swarm.dream(strategy="swarm", agents=5, max_cycles=500, budget=10**9))


def reruns(file: Path, embedder: Cached) -> None:
    rows, late = [], timedelta()
    with Palace(file, embedder=embedder) as palace:
        start = palace.now()
    with copy_of(file, embedder, clock=lambda: start + late) as palace:
        for seed, day in enumerate([0, 1, 2, 60]):
            late, before = timedelta(days=day), proposed(palace)
            run = palace.swarm.dream(strategy="swarm", seed=seed)
            repeated = run.proposed - len(proposed(palace) - before)
            rows.append([day, run.reason, run.cycles, run.inspections, run.proposed, run.known, repeated])
    print_table(["Day", "Ended", "Cycles", "Inspections", "New", "Known", "Repeated"], rows)


def report(accuracy: Tally, layouts: dict[str, Tally]) -> None:
    print_table(["A palace", "Mean ± SD"], [[name, accuracy.spread(name)] for name in accuracy.series])
    rows = []
    for kind in KINDS:
        planted, found, right = (accuracy.counts[kind, name] for name in ("planted", "proposed", "right"))
        rows.append([kind, planted, found, 100 * right / max(found, 1), 100 * right / max(planted, 1)])
    print_table(["Kind", "Planted", "Proposed", "Precision", "Recall"], rows)
    print_table(
        ["Kind", "Role", "Made by", "Proposed"],
        [[*way, f"{sum(found)} of {len(found)}"] for way, found in sorted(accuracy.ways.items())],
    )
    columns = ["opening", "full", *STRATEGIES, "lead"]
    print_table(
        ["Faults", *columns[:-1], "swarm - greedy", "swarm / random"],
        [
            [name, *map(tally.spread, columns), f"{sum(tally.series['swarm']) / sum(tally.series['random']):.2f}"]
            for name, tally in layouts.items()
        ],
    )


@click.command(help=__doc__)
@click.argument("file", type=file_argument)
@click.option("--corpus", type=click.Choice(["longmemeval", "locomo", "locomo-tuning"]), default="longmemeval")
@click.option("--seeds", default=8, type=click.IntRange(1))
@click.option("--cache", type=Path, default=platformdirs.user_cache_path("graphpalace") / "swarm-benchmark.npz")
def main(file: Path, corpus: str, seeds: int, cache: Path) -> None:
    topics, embedder = topics_of(file, corpus), Cached(cache)
    accuracy, layouts = Tally(), {"even": Tally(), "clustered": Tally()}
    first_seed = 0 if corpus == "locomo-tuning" else 100
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(first_seed, first_seed + seeds):
            for layout, tally in layouts.items():
                with Palace(path := Path(folder) / f"{layout}-{seed}.duckdb", embedder=embedder) as palace:
                    truth = plant(palace, topics, seed, clustered=layout == "clustered")
                    palace.purge()  # so that the one file holds it all
                compare(path, embedder, truth, seed, accuracy, tally)
        report(accuracy, layouts)
        reruns(path, embedder)
    long_run(topics, embedder)
    embedder.save()


if __name__ == "__main__":
    main()
