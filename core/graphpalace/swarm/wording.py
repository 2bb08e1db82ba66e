"""Whether two texts say the same, and whether two names mean the same. It goes by words, not by meaning."""

import json
import re
from difflib import SequenceMatcher

from graphpalace.checks import decode
from graphpalace.store.rows import Record
from graphpalace.text.terms import plain, words
from graphpalace.times import DAY

# Punctuation that starts a word or sits inside it is part of it, as in .5 and ./build. Quotes and brackets start none.
_TOKEN = re.compile(r"[^\w\s'\"“”(`]{0,8}\w+(?:[^\w\s]+\w+)*|[^\w\s.,;:!'\"“”…*()`–—-]|!=")
_NOT = re.compile(r"n't\b|(?<=\bcan)not\b")
_CHANGES_THE_CLAIM = re.compile(
    r".*\d.*|\W+|no|not|never|none|nor|neither|nobody|nothing|nowhere|without|hardly|barely|rarely|seldom|except"
    r"|unless|if|maybe|ex|former|formerly|used|stop|stopped|quit|avoid|cancell?ed|false|wrong|untrue|(?:do|does|did|is|wo"
    r"|ca|was|are)nt|zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|\w+teen|twenty|thirty|forty"
    r"|fifty|sixty|seventy|eighty|ninety|hundred|thousand|million|billion|dozen|half|twice"
    r"|nicht|kein\w*|nie|ne|pas|jamais|non|nunca|nao|niet|geen|ikke|inte|ei|не|нет"
)
_PUNCTUATION = b" \t\r\n.,;:!'\"*()`"
_LEAST_SHARED = 0.8
_LEAST_TERMS_OF_A_MESSAGE = 5


def word_hash(content: bytes) -> int:
    """Equal for texts that differ only in case, spacing and punctuation. `overlap` has the last word."""
    return hash(content.lower().translate(None, _PUNCTUATION))


def overlap(first: Record, second: Record) -> float:
    """The share of the longer drawer's words that the other has, or 0 if they are not duplicates.

    One may add a few words to the other, but not replace or reorder any, nor add a number or a negation.
    """
    if not _may_repeat(first, second):
        return 0
    short, long = sorted((_tokens(first.content), _tokens(second.content)), key=len)
    if not short or len(short) < _LEAST_SHARED * len(long):
        return 0
    matched = 0
    for token in long:
        if matched < len(short) and token == short[matched]:
            matched += 1
        elif any(map(_CHANGES_THE_CLAIM.fullmatch, re.findall(r"\w+|\W+$", token))):
            return 0
    return len(short) / len(long) if matched == len(short) else 0


def _may_repeat(first: Record, second: Record) -> bool:
    """A short reply is an event of its own, and so is what has another speaker, date or value in its metadata."""
    messages = [record for record in (first, second) if record.kind == "message"]
    if any(len(set(words(decode(record.content[:2000])))) < _LEAST_TERMS_OF_A_MESSAGE for record in messages):
        return False
    if len(messages) == 2 and (first.role, first.speaker) != (second.role, second.speaker):
        return False
    # A drawer that was given no date has the time at which it was stored.
    dated = len(messages) == 2 or any(record.happened_at != record.created_at for record in (first, second))
    if dated and abs(first.happened_at - second.happened_at) >= DAY / 2:
        return False
    ours, theirs = json.loads(first.metadata), json.loads(second.metadata)
    return all(ours[key] == theirs[key] for key in ours.keys() & theirs.keys())


def _tokens(content: bytes) -> list[str]:
    return _TOKEN.findall(_NOT.sub(" not", plain(decode(content)).casefold()))


def name_key(name: str) -> str:
    """A room's name without its case and separators."""
    return " ".join(re.findall(r"[^\s_-]+", name.casefold())) or name


def _stemmed(name: str) -> str:
    """Stop words stay, since they tell "plan a" from "plan"."""
    return re.sub(r"\b[a-z]+\b", lambda word: next(words(word[0]), word[0]), name_key(name))


def name_likeness(first: str, second: str) -> float | None:
    """From 0 to 1, or None for names such as "sprint 1" and "sprint 2", which someone meant to keep apart."""
    first, second = _stemmed(first), _stemmed(second)
    if re.findall(r"\d+|[+#]", first) != re.findall(r"\d+|[+#]", second):
        return None
    ours, theirs = set(first.split()), set(second.split())
    return max(SequenceMatcher(None, first, second).ratio(), 0.8 * (ours <= theirs or theirs <= ours))
