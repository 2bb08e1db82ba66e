"""Tell from their wording whether statements name the speaker's home or job, and whether one replaces another."""

import re

from graphpalace.text.changes import ADDS, LONG_AGO, NOW, cue, is_about_another, topic_of

_NAME = r"(?-i:[A-Z])\w+"
_DWELLING = r"(?:flat|house|apartment|place|home)"
_LIVES = cue(
    r"(?:live|living|based|settled) (?:now )?in(?! an? | the | my )|is home now|"
    r"(?:wohne|lebe)n? \w* ?in|vivo en|habite à|живу в"
)
_IS_IN = cue(rf"(?:i'?m|i am|we're) (?:now )?in {_NAME}")
_MOVED_AWAY = rf"(?:moved|relocated)(?: \w+)? to {_NAME}|keys to (?:the|our|my) (?:new )?{_DWELLING}"
_MOVED = cue(
    rf"{_MOVED_AWAY}|(?:i|we)(?:'ve)?(?: \w+)? (?:moved|relocated) (?:to|into|house|here|from|back to)|"
    rf"(?:my|our) new (?:{_DWELLING}|address|city)|\w*gezogen|mud(?:é|amos|ado)|déménagé|переехал\w*|\w*搬[到家]\w*"
)
_WORKS = cue(r"work(?:s|ing)? (?:now )?(at|for|as)|arbeite \w* ?(bei|als)|trabajo (en|como|de)|работаю")
_HIRED = rf"my (?:new job|first day)|got the job|start(?:ed|ing)? at {_NAME}|taken me on|hired me"
_NEW_JOB = cue(
    rf"{_HIRED}|new (?:job|role|employer|position|gig)|start(?:ed|ing)? (?:\w+ ){{0,2}}(?:at|as)|got hired|"
    rf"(?:joined|joining|left|quit|last day at) (?:{_NAME}|my job)|first (?:day|week|month|shift) (?:at|as)|resigned|"
    r"retired|laid off|redundant|got fired|(?:changed|switched) (?:jobs?|careers?)|"
    r"neue\w* (?:job|stelle)|gekündigt|nuevo trabajo|новая работа|\w*换了?工作\w*"
)
_SURELY_MOVED, _SURELY_HIRED = cue(_MOVED_AWAY), cue(_HIRED)
_PASTIME = cue(r"\w*gym|club|choir|class(?:es)?|course|lessons?")
_PLACE_OR_POST = cue(rf"{_DWELLING}|job|work\w*|i(?:'?m| am) an?|(?:in|at|for) {_NAME}")
_LEFT = re.compile(r"\b(?:from|left|leaving|quit|last day at|von|aus) \w+", re.IGNORECASE)
_WHERE = re.compile(r"\b(?:in|to|at|for|joined|bei|nach|en|à|в) (?:the |an? )?(\w+)", re.IGNORECASE)


def tells_home_or_work(text: str) -> bool:
    return any(each.search(text) for each in (_LIVES, _IS_IN, _WORKS))


def may_name_home_or_work(text: str) -> bool:
    return tells_home_or_work(text) or any(each.search(text) for each in (_MOVED, _NEW_JOB, _PLACE_OR_POST))


def tells_of_a_move(text: str) -> bool:
    return bool(_SURELY_MOVED.search(text))


def tells_of_a_new_job(text: str) -> bool:
    return bool(_SURELY_HIRED.search(text)) and not _PASTIME.search(text)


def moves_house(later: str, earlier: str) -> bool:
    """The earlier must be known to tell of the speaker's home."""
    lives_there = _LIVES.search(later) or (_IS_IN.search(later) and NOW.search(later) and "right now" not in later)
    return bool(_MOVED.search(later) or lives_there) and _is_elsewhere(later, earlier)


def changes_job(later: str, earlier: str) -> bool:
    """The earlier must be known to tell of the speaker's work."""
    new, old = _WORKS.search(later), _WORKS.search(earlier)
    both_name_it = new and old and (new[1] == "as") == (old[1] == "as")
    is_new = _NEW_JOB.search(later) and not _PASTIME.search(later)
    return bool(is_new or (new and NOW.search(later)) or both_name_it) and _is_elsewhere(later, earlier)


def changes_home_or_job(later: str, earlier: str) -> bool:
    """For statements of which only the wording is known."""
    if _LIVES.search(earlier) or _MOVED.search(earlier):
        return moves_house(later, earlier)
    return bool(_WORKS.search(earlier) or _NEW_JOB.search(earlier)) and changes_job(later, earlier)


def _is_elsewhere(later: str, earlier: str) -> bool:
    if ADDS.search(later.split(maxsplit=1)[-1]) or LONG_AGO.search(later) or is_about_another(later):
        return False
    now = _LEFT.sub("", later)
    return not (topic_of(" ".join(_WHERE.findall(now))) or topic_of(now)) & topic_of(earlier)
