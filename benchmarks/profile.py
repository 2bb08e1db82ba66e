"""Fit the profile's classifier, and score the profile on messages that it was not fitted on."""

from collections import defaultdict

import click
import numpy as np

from benchmarks.scenarios import CASES
from benchmarks.scoring import print_table
from graphpalace import Message, Palace
from graphpalace.config import EmbeddingConfig
from graphpalace.embedding.embedder import DEFAULT_EMBEDDER, model_for
from graphpalace.embedding.encoder import probe
from graphpalace.profile import classifier


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
def fit() -> None:
    """Remake the weights that are shipped, after a change to the examples or the features."""
    model = model_for(DEFAULT_EMBEDDER, EmbeddingConfig())
    vectors = np.asarray(model.documents(list(classifier.examples()[1])), np.float32)
    small = np.rint(127 * vectors / np.abs(vectors).max(axis=1, keepdims=True)).astype(np.int8)
    fitted = classifier.fit((small / np.linalg.norm(small, axis=1, keepdims=True)).astype(np.float32))
    arrays = {"words": fitted.words, "weights": fitted.weights, "screen": classifier.fit_screen()}
    halves = {name: array.astype(np.float16) for name, array in arrays.items()}
    np.savez_compressed(classifier.WEIGHTS, examples=small, probes=probe(model), **halves)


@main.command()
@click.option("--embedder", default=DEFAULT_EMBEDDER, show_default=True)
def score(embedder: str) -> None:
    """A message counts as found if it gives an entry. Each is a chat of its own."""
    rows = [line.split("\t") for line in (CASES / "held_out_messages.tsv").read_text("utf-8").splitlines()]
    with Palace(":memory:", embedder=embedder) as palace:
        ids = [palace.add_messages([Message("user", text.replace("\\n", "\n"))])[0].id for *_, text in rows]
        kinds = defaultdict(set)
        for entry in palace.profile.list(all=True):
            kinds[entry.source].add(entry.kind)
    results = [
        (set(labels.split(",")) - {"none"}, language, kinds[id])
        for (labels, language, _), id in zip(rows, ids, strict=True)
    ]
    table = []
    for language in dict.fromkeys(language for _, language, _ in results):
        pairs = [(true, found) for true, its, found in results if its == language]
        both = [(true, found) for true, found in pairs if true and found]
        found, lasting = (sum(bool(pair[side]) for pair in pairs) for side in (1, 0))
        right = sum(bool(true & found) for true, found in both)
        shares = [
            100 * part / max(whole, 1) for part, whole in ((len(both), found), (len(both), lasting), (right, len(both)))
        ]
        table.append([language, len(pairs), *shares])
    print_table(["Language", "Messages", "Precision, %", "Recall, %", "Right kind, %"], table)
    recalled = {kind: [bool(found) for true, _, found in results if kind in true] for kind in classifier.KINDS}
    print_table(
        ["Kind", "Messages", "Recall, %"], [[kind, len(of), 100 * np.mean(of)] for kind, of in recalled.items()]
    )


if __name__ == "__main__":
    main()
