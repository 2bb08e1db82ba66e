"""An embedder with no model: a text's words and their runs of letters, hashed into one vector.

Stored vectors depend on every detail here, so a change needs a new name.
"""

import math
import struct
import zlib
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from graphpalace.text import terms

_WIDTH = 384
_RUNS = (3, 4)
_LONGEST_WORD = 24
_SHARE_OF_THE_WHOLE_WORD = 0.25
# No frequencies are kept, since a vector may depend on its text alone. A short word is taken to be a common one.
_BYTES_OF_A_RARE_WORD = 6
_FEATURE = struct.Struct("<If")


def embed(texts: Sequence[str]) -> NDArray[np.float32]:
    packed = [b"".join(map(_features, text.split())) for text in texts]
    features = np.frombuffer(b"".join(packed), [("hash", "<u4"), ("weight", "<f4")])
    starts = np.repeat(np.arange(len(texts)) * _WIDTH, [len(some) // _FEATURE.size for some in packed])
    # With signs, the features that fall on one place cancel out on average.
    weights = np.where(features["hash"] >> 31, features["weight"], -features["weight"])
    sums = np.bincount(starts + features["hash"] % _WIDTH, weights, len(texts) * _WIDTH)
    return sums.astype(np.float32).reshape(len(texts), _WIDTH)


def _features_of(word: str) -> bytes:
    marked = f"<{word[:_LONGEST_WORD]}>"
    runs = [marked[start : start + size] for size in _RUNS for start in range(len(marked) - size + 1)]
    rarity = min(len(word.encode()) / _BYTES_OF_A_RARE_WORD, 1)
    whole = _FEATURE.pack(zlib.crc32(word.encode()), rarity * math.sqrt(_SHARE_OF_THE_WHOLE_WORD))
    weight = rarity * math.sqrt((1 - _SHARE_OF_THE_WHOLE_WORD) / len(runs))
    return whole + b"".join([_FEATURE.pack(zlib.crc32(run.encode()), weight) for run in runs])


_of_word = terms.ByRun(_features_of).__getitem__
_features = terms.ByRun(lambda run: b"".join(map(_of_word, terms.words(run)))).__getitem__
