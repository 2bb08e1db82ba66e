"""Whether two texts say the same, and whether two names mean the same. A correction must never pass for a copy."""

import re
from difflib import SequenceMatcher

from graphpalace.checks import decode
from graphpalace.search.terms import plain, words
from graphpalace.store.rows import Record
from graphpalace.times import DAY

_TOKEN = re.compile(r"(?:(?<!\w)-)?\d+(?:[.,:]\d+)*|\w+|[^\w\s.,;:!'\"“”…*()`–—-]|!=")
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


def outline(content: bytes) -> int:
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
        elif _CHANGES_THE_CLAIM.fullmatch(token):
            return 0
    return len(short) / len(long) if matched == len(short) else 0


def _may_repeat(first: Record, second: Record) -> bool:
    """A short reply, or what is said again on another day or by someone else, is an event of its own."""
    messages = [record for record in (first, second) if record.kind == "message"]
    if any(len(set(words(decode(record.content[:2000])))) < _LEAST_TERMS_OF_A_MESSAGE for record in messages):
        return False
    same_voice = (first.role, first.speaker) == (second.role, second.speaker)
    return len(messages) < 2 or (same_voice and abs(first.happened_at - second.happened_at) < DAY / 2)


def _tokens(content: bytes) -> list[str]:
    return _TOKEN.findall(_NOT.sub(" not", plain(decode(content)).casefold()))


def name_key(name: str) -> str:
    """A room's name without its case, separators and plural endings."""
    parts = re.split(r"[\s_-]+", name.casefold().strip())
    return " ".join(re.sub(r"(?<=[a-z]{2}[^su\W\d])s$", "", part) for part in parts if part) or name


def name_likeness(first: str, second: str) -> float | None:
    """From 0 to 1, or None for names such as "sprint 1" and "sprint 2", which someone meant to keep apart."""
    first, second = name_key(first), name_key(second)
    if re.findall(r"\d+|[+#]", first) != re.findall(r"\d+|[+#]", second):
        return None
    ours, theirs = set(first.split()), set(second.split())
    return max(SequenceMatcher(None, first, second).ratio(), 0.8 * (ours <= theirs or theirs <= ours))
