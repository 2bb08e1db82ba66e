"""How much a message tells, whatever is asked. The marks are found when it is stored, and packed in one number."""

import re

import numpy as np
from numpy.typing import NDArray

from graphpalace.arrays import Floats, Mask
from graphpalace.store.rows import Record
from graphpalace.text.english import FIRST_PERSON

_TOLD, _ASKS, _SPECIFIC = 0b11111, 1 << 5, 1 << 6
_ENOUGH_TOLD = 16

_STATEMENT_OR_QUESTION = re.compile(r"[^.!?\n]+[.!?]*")
_NAME_NUMBER_OR_QUOTE = re.compile(r'[a-z] (?!I\b)["A-Z0-9]')

# A note was written to be remembered. A model's reply is long and full of names, yet seldom the source of a fact.
_NOTE, _MODEL = 0.8, 0.3


def of(text: str) -> int:
    statements = (sentence for sentence in _STATEMENT_OR_QUESTION.findall(text) if "?" not in sentence)
    told = sum(len(sentence.split()) for sentence in statements if FIRST_PERSON.search(sentence))
    asks = "?" in text or "？" in text
    return min(told, _ENOUGH_TOLD) | _ASKS * asks | _SPECIFIC * bool(_NAME_NUMBER_OR_QUOTE.search(text))


def by_a_model(record: Record) -> bool:
    """An assistant with a name may be a person, as in a chat that was imported with two roles."""
    return record.role == "assistant" and record.speaker is None


def asks(traits: NDArray[np.int32]) -> Mask:
    return (traits & _ASKS).astype(bool)


def substance(traits: NDArray[np.int32], notes: Mask, by_model: Mask) -> Floats:
    """From 0 for a bare question to 1 for a first-person statement that names something."""
    told = traits & _TOLD
    measured = 0.3 * told / _ENOUGH_TOLD + 0.4 * ((told > 0) | ~asks(traits)) + 0.3 * (traits & _SPECIFIC > 0)
    return np.select([notes, by_model], [_NOTE, _MODEL], measured).astype(np.float32)
