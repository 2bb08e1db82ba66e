"""Tell a lasting sentence from a passing one, and its kind: kernel ridge regression on its words and its vector.

The examples are model-written and model-labelled. `python -m benchmarks.profile fit` remakes the default embedder's
weights from them.
"""

import re
import zlib
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Literal, NamedTuple, get_args

import numpy as np

from graphpalace import native
from graphpalace.arrays import Floats

ProfileKind = Literal["constraint", "instruction", "project", "home", "work", "self", "people", "preference"]
KINDS: tuple[ProfileKind, ...] = get_args(ProfileKind)
LABELS = (*KINDS, "none")

EXAMPLES = Path(__file__).with_name("examples.tsv")
WEIGHTS = Path(__file__).with_name("weights.npz")

_BUCKETS = 2**16
_TOKEN = re.compile(r"[\u3040-\u9fff]|\w+|[?!]")
_SHARPNESS, _RIDGE = 1.5, 0.3
_WORTH_EMBEDDING = 0.24


class Classifier(NamedTuple):
    words: Floats
    """What each hashed feature says for each label."""
    examples: Floats
    """The examples' vectors."""
    weights: Floats
    """What being near to each example says for each label."""

    def scores(self, texts: Sequence[str], vectors: Floats) -> Floats:
        """For each text and kind, how much likelier that is than "none". Above 0, the text lasts."""
        by_words = np.array([_sum(self.words, text) for text in texts])
        # In the background, the operator would not be safe from a fork: see `native.linear_algebra`.
        products = np.einsum("ij,kj->ik", vectors, self.examples)
        scores: Floats = by_words + np.einsum("ij,jk->ik", _nearness(products, self.examples), self.weights)
        return scores[:, :-1] - scores[:, -1:]


def may_last(text: str) -> bool:
    """By its words alone, which spares most sentences the embedder."""
    return bool(_sum(shipped()["screen"], text) > _WORTH_EMBEDDING)


@cache
def shipped() -> dict[str, Floats]:
    """The default embedder's classifier and `probes`, and the `screen` that serves every embedder."""
    with np.load(WEIGHTS) as file:
        arrays = {name: file[name].astype(np.float32) for name in file.files}
    arrays["examples"] /= np.linalg.norm(arrays["examples"], axis=1, keepdims=True)
    return arrays


@cache
def examples() -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Their labels and their texts."""
    labels, texts = zip(*(line.split("\t") for line in EXAMPLES.read_text("utf-8").splitlines()), strict=True)
    return labels, texts


def fit(vectors: Floats, every: int = 1) -> Classifier:
    """From the vectors of the examples, or of every so many."""
    labels, texts = (column[::every] for column in examples())
    targets = np.array([[label == each for each in LABELS] for label in labels], np.float32)
    with native.linear_algebra():
        words, weights = _ridge(texts, targets, _nearness(vectors @ vectors.T, vectors))
    return Classifier(words, vectors, weights)


def fit_screen() -> Floats:
    targets = np.array([[label != "none"] for label in examples()[0]], np.float32)
    return _ridge(examples()[1], targets, np.zeros((len(targets),) * 2, np.float32))[0][:, 0]


def _ridge(texts: Sequence[str], targets: Floats, kernel: Floats) -> tuple[Floats, Floats]:
    """Add the kernel of shared features to another, and return the weights of the features and of the examples."""
    features = list(map(_features, texts))
    scales = np.array([len(some) ** -0.5 for some in features], np.float32)
    holders = defaultdict(list)
    for row, some in enumerate(features):
        for feature in some:
            holders[feature].append(row)
    for rows in holders.values():
        kernel[np.ix_(rows, rows)] += np.outer(scales[rows], scales[rows])
    kernel[np.diag_indices(len(kernel))] += _RIDGE
    weights = np.linalg.solve(kernel, targets).astype(np.float32)
    words = np.zeros((_BUCKETS, targets.shape[1]), np.float32)
    for some, scale, weight in zip(features, scales, weights, strict=True):
        words[some] += scale * weight
    return words, weights


def _nearness(products: Floats, others: Floats) -> Floats:
    """Some models put all texts close together, so a distance counts against the usual one."""
    centre = others.mean(axis=0)
    near: Floats = np.exp((products - 1) * (_SHARPNESS / max(1 - float(centre @ centre), 1e-3)))
    return near


def _sum(weights: Floats, text: str) -> Floats:
    features = _features(text)
    total: Floats = weights[features].sum(axis=0) * len(features) ** -0.5
    return total


def _features(text: str) -> list[int]:
    """Its words, their pairs, and how the longer ones start and end."""
    tokens = _TOKEN.findall(text.lower().replace("'", "").replace("’", ""))
    pairs = map(" ".join, pairwise(["^", *tokens, "$"]))
    ends = (end for token in tokens if len(token) > 4 for end in (f"{token[:4]}-", f"-{token[-3:]}"))
    return list({zlib.crc32(feature.encode()) % _BUCKETS for feature in ("", *tokens, *pairs, *ends)})
