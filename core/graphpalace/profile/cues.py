"""Decide on a sentence from the classifier's scores and from its wording."""

import re

from graphpalace.arrays import Floats
from graphpalace.profile.classifier import KINDS, ProfileKind
from graphpalace.text.changes import RELATIVE, cue, is_about_an_outsider, is_about_another, is_allergy
from graphpalace.text.home_and_work import tells_of_a_move, tells_of_a_new_job

_BENEFIT_OF_THE_DOUBT = 0.4
# Most of a real chat passes, so the score that an entry needs depends on how much its wording supports it.
_IF_PLAINLY_STATED, _IF_SUPPORTED, _IF_UNSUPPORTED, _IF_AN_UNSUPPORTED_RULE = -0.1, 0.08, 0.3, 0.55
_MOST_PLAIN_WORDS = 12
_OF_A_RELATIVE = tuple(kind for kind in KINDS if kind not in ("home", "work"))

_GREETING = r"(?:hi+|hey+|hello|hiya|yo|good \w+|hallo|hola|salut|bonjour)\W+"
_NAME = re.compile(
    rf"(?i:\bmy name(?:'s| is)|\bcall me|\bich heiße|\bme llamo|\bje m'appelle|\bменя зовут|我叫)|"
    rf"(?i:^(?:{_GREETING})?(?:i'?m|i am|ich bin|soy)) [A-Z][a-z]+(?:\W*$|,)|"
    rf"(?i:^{_GREETING}(?:it'?s|i'?m|this is) (?!back|me|here|\w+ing)\w+\W*$)|^(?i:{_GREETING})?[A-Z][a-z]+ here\b"
)
_NAMED_RELATIVE = re.compile(
    rf"\b(?i:(?:my|our) (?:\w+ )?(?:{RELATIVE}))(?:,| is called| is named)? [A-Z][a-z]|"
    rf"[A-Z][a-z]+, (?:my|our) (?:{RELATIVE})\b|\b[Tt]he (?:dog|cat), [A-Z]"
)
_HEALTH = cue(
    r"\w+(?:cillin|farin|statin|formin|[oi]pril|sartan|olol|oxetine|traline|thyroxine)|insulin|inhaler|blood thinners?|"
    r"pacemaker|diabet\w+|asthma\w*|epilep\w+|pregnant|wheelchair|(?:sea|car|motion )sick\w*|colou?r ?blind|dyslex\w+"
)
_SURELY_A_RULE = cue(
    r"(?<!not )everywhere(?=,)|no exceptions|must never|never ever|we (?:don'?t |never |only )?use \w+"
)
_STANDING_ORDER = cue(
    r"(?:\w+\W+)??(?<!i )(?:always|never) (?:use|answer|reply|respond|give|write|show|ask|add|include|run|put|keep) \w+"
)
_RULE = cue(
    r"always|never|when(?:ever)?|any ?time|every\w*|all|each|only|from now on|in (?:the )?future|going forward|default|"
    r"prefer|stop|don'?t|do not|must|call me|rule|convention|decided|agreed|repo|codebase|"
    r"immer|nie|siempre|nunca|toujours|jamais|всегда|никогда|\w*(?:以后|总是|不要)\w*"
)
_OWN = cue(r"i|im|ive|my|me|we|our|ich|mein\w*|wir|unser\w*|mis?|soy|tengo|je|j|mon|ma|mes|я|меня|мо[йяи]|\w*我\w*")
_PLAIN_START = re.compile(r"(?:\w+\W+)?(?:i'?m|i (?!just|need|want|think|was|had|will)\w+(?<!ed))\b", re.IGNORECASE)
_OF_THE_MOMENT = cue(r"this|that|these|those|it|the|you|your|today|tonight|now|just|if|\w{3,}ing")


def hinted_kinds(text: str) -> list[ProfileKind]:
    """The kinds that get the benefit of the doubt, because it costs much to miss them."""
    is_own = bool(_OWN.search(text))
    hints: dict[ProfileKind, object] = {
        "constraint": is_allergy(text) or (_HEALTH.search(text) and not is_about_another(text)),
        "instruction": (is_an_order := _STANDING_ORDER.match(text)),
        "project": is_an_order or (len(text.split()) > 3 and _SURELY_A_RULE.search(text)),
        "home": is_own and tells_of_a_move(text),
        "work": tells_of_a_new_job(text),
        "self": _NAME.search(text.replace("’", "'")),
        "people": _NAMED_RELATIVE.search(text),
    }
    return [kind for kind, holds in hints.items() if holds]


def best_kind(text: str, scores: Floats) -> tuple[ProfileKind, float, bool]:
    """The likeliest kind, its score, and whether that is enough for an entry."""
    hinted = hinted_kinds(text)
    kinds = ("people",) if is_about_an_outsider(text) else _OF_A_RELATIVE if is_about_another(text) else KINDS
    by_kind = {
        kind: score + _BENEFIT_OF_THE_DOUBT * (kind in hinted)
        for kind, score in zip(KINDS, scores.tolist(), strict=True)
        if kind in kinds
    }
    kind = max(by_kind, key=by_kind.__getitem__)
    return (
        kind,
        by_kind[kind],
        by_kind[kind] > (_IF_PLAINLY_STATED if kind in hinted else _least_score(text.replace("’", "'"), kind)),
    )


def _least_score(text: str, kind: ProfileKind) -> float:
    if kind in ("instruction", "project"):
        return _IF_SUPPORTED if _RULE.search(text) else _IF_AN_UNSUPPORTED_RULE
    if _PLAIN_START.match(text) and len(text.split()) <= _MOST_PLAIN_WORDS and not _OF_THE_MOMENT.search(text):
        return _IF_PLAINLY_STATED
    return _IF_SUPPORTED if _OWN.search(text) else _IF_UNSUPPORTED
