"""Tell a request to forget from other talk of forgetting.

A request is an order that starts a clause, in the user's own words. Of a long message only the two ends are read, which
bounds the time that any pattern takes.
"""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from graphpalace.text.orders import ABOUT, AGAIN, TOLD, Force, may_order, order_in, pattern
from graphpalace.text.smalltalk import is_acknowledgement
from graphpalace.text.terms import plain


class Wish(NamedTuple):
    target: Literal["topic", "previous", "this", "next", "chat", "everything"]
    topic: str = ""
    sure: bool = True
    """If not, it counts only where it leads to something that the user has said of themselves."""
    corrects: bool = False
    """The message goes on to say what holds instead."""


_END = 1000
_NOT_OWN = "§"

# Whose words they are
_CODE = r"(?sm)```.*?(?:```|\Z)|`[^`\n]*`|^[ \t]*(?:>|#|//).*?$"
_QUOTED = r"""["“„«]([^"“”„«»]*)["“”»]|(?<!\w)['‘]((?:[^'‘\n]|(?<=\w)'(?=\w))*)'(?!\w)"""
_PASTED = r"""\b(?:translat|proofread|rewrit|rephras|summari[sz]|correct|edit|wrote|writes|says|sent|text|reads|e-?mail
    |(?<!i )said|message|letter|lyric|poem|script|dialogue|transcript|story|draft|prompt|example|sentence|line|reply
    |following|ubersetz|schrieb|tradu|escrib|ecrit)[^:.!?\n]{0,60}:(?!\d|//)|^(?:from|subject|user):|^dear\s"""
_REPORTED = r"""\b(?:(?<!\bi )said|says|saying|told me|tells me|(?<!\bi )wrote|texted|goes|(?:was|were) like|sagte|dijo
    |a dit)\W*$"""

# Where an order starts and ends
_SENTENCE = r"(?:[^.!?\n]|[.!?](?=\w))+[.!?]*"
_CLAUSE = r"""(?:[,;:()—–¡¿]|\s-+\s)\s*|(\s(?:and|but|so|und|aber|y|pero|et|mais)\s)
    |\s(?=(?:please|pls|plz|can (?:you|u)|could (?:you|u)) )"""
_CLAUSE_END = r"[,;:(—–](?! ?(?:was|dass|als) |\d)|\s-+\s|\s(?:because|cos|since|but|and (?:don'?t|never|just|tell))\s"
_PLEASE = r"\b(?:please|pls|plz|kindly|bitte|por favor|porfa|s'il (?:te|vous) plait|stp|svp)\b"
_LEAD = rf"""(?:\W*\b(?:
    ({_PLEASE}|(?:can|could|would) (?:you|u)(?: mind)?|will you(?= please)
      |i(?:'?d| would)? (?:like|want|need|am asking|'m asking) (?:for )?(?:you|u) to
      |i(?:'?d| would) (?:rather|prefer|(?:appreciate it|be grateful) if) (?:that |if )?(?:you|u)(?: could| would)?
      |do me a favou?r and|you (?:need to|must|have to)|make sure (?:to|you)|can we|could we
      |(?:kannst|konntest) du|puedes|podrias|quiero que|(?:peux|pourrais)[- ]tu|tu peux|(?:pouvez|pourriez)[- ]vous)
    |actually|also|and|but|so|oh|ok|okay|hey|hi|um|ugh|wait|just|now|then|btw|sorry|oops|yeah|no(?=,| wait)|maybe|well
    |anyway|nvm|lol|seriously|completely|totally|permanently|you can|you should|let'?s|from now on|in future
    |going forward|ach|und|aber|einfach|y|pero|mejor|oye|et|mais|bon|en fait
    )\b)*\W*"""

# What it is about
_BEFORE_A_TOPIC = rf"""(?:\W*\b(?:{ABOUT}|anything|everything|all|any of|the fact|that(?= \w)|up|just|ever
    |what i(?: just)? {TOLD}|uber|von|vom|zum?|gerade|eben|vorhin|gestern|je|jemals|sobre|acerca|del?|lo del?
    |a(?= mi\b)|mas|nada|antes|ayer|sur|a propos|au sujet|concernant|du|hier)\b)*\W*"""
_AFTER_A_TOPIC = rf"""(?:\W*\b(?:{AGAIN}|{_PLEASE}|thanks|thank you|ok|okay|up|to (?:me|you)|for me|for good|completely
    |entirely|forever|at all|(?:from )?(?:earlier|yesterday|last \w+|the other \w+)|just now|wieder|nunca mas|otra vez
    )\b){{0,4}}\W*$"""
_POINTS_BACK = r"(?:th(?:at|is)(?: one| last \w+| part| bit)?|it|them|das|dies|es|davon|daruber|eso|esto|ca|cela)?"
_NEVER_MIND = r"(?:forget(?: about)? (?:it|everything)|vergiss (?:es|alles)|olvida(?:lo| todo)|oublie tout)\b"
_ALL_OF_IT = r"""\b(?:this|our|the|that)(?: \w+)? (?:conversation|chat|discussion)\b
    |\b(?:everything|alles|todo|tout)\b(?!.*\b(?:just|gerade|acabo|viens)\b)"""
_THE_CHAT = r"(?:th(?:is|at)|our|the)(?: whole| entire)? (?:conversation|chat)(?: ever)?(?: happened)?"
_ONESELF = r"me|myself|mich|mi|moi"
_OWN = r"\b(?:i|im|my|our|mein\w*|ich|mis?|mon|ma|mes|je)\b|\w (?:thing|stuff|business|situation|incident)$"
_TOLD_BEFORE = rf"""\b(?:(?:i|we)(?:'ve| have)? {TOLD}|telling you|(?:have )?told you|tell you)\b[^.!?]{{0,60}}?
    \b(?:about|abt|regarding|that(?= i\b)) ([^.!?,;]+)
    |\b(?:th(?:at|e) (?:whole )?(?:stuff|thing|bit|business)|^\W*(?=about|re\b|regarding))
      \s?(?:about|abt|with|re|regarding) ([^.!?,;]+)
    |\bth(?:at|e) ((?:\w+ ){{1,3}})(?:stuff|thing|business)\b
    |\b((?:th(?:at|e)|my) (?:\w+ ){{1,3}})i {TOLD}"""
_AFTER_WHAT_WAS_TOLD = r"\s(?:-|was|is|were|and|but|please|pls|from)\s.*"
_NOT_A_MEMORY = rf"""{_NOT_OWN}|^(?:you|your|yourself|things|stuff$|my own head|how|why|to|if|whether|when)\b
    |\b(?:instructions?|prompts?|rules|guidelines|right now|yet|erst ?mal|vorerst|por ahora|pour (?:l'instant|le moment)
    |for (?:now|today|tonight|the (?:moment|time)|an? (?:sec|min|mom|whil|bit)\w*))\b"""
_IN_A_TEXT = r"""\b(?:in|from|on) (?:the|this|that|my|your|our)(?: \w+)? (?:e-?mail|letter|cv|resume|post|reply|essay
    |draft|speech|toast|bio|report|summary|message|text|doc\w*|file|code|readme|slides?|list|story|card|article|answer
    |response|review|commit|description|note|application|invit\w+|version|paragraph|intro\w*|log|database)s?\b"""
_TO_SOMEONE = r"\b(?:mention|bring)\b.* to (?:him|her|them|anyone|anybody|my|the|(?-i:[A-Z])\w+)\b"

# What the rest of the message shows
_FOR_GOOD = rf"\b(?:{AGAIN}|never|stop|quit|deja|arrete|mas)\b"
_PRIVATE = r"""\b(?:(?:(?:that|it|this)(?:'?s| is)|was|too|very)(?: \w+){0,2} (?:private|personal|secret|confidential
    |sensitive)|embarrass\w*|overshar\w*|tmi|ashamed|painful|privat
    |hurts|upset\w*|regret|never happened|between (?:us|you and me)|prive|privado|wrong (?:chat|window)
    |said (?:too|more)|(?:should(?:n'?t| not)(?: have|'ve)|didn'?t mean to)
      \s(?:said|say|told|tell|shared?|mention\w*|sen[td]|pasted?))\b"""
_CORRECTS = r"""\b(?:instead|i meant?|make (?:it|that)|use|go(?:ing)? with|switch\w*|changed?|after all|stattdessen
    |(?:it'?s|is|are) (?:actually|now)|actually (?:it|i|we)|en vez|plutot
    |(?:i|we)(?:'m|'re| am| are| have|'ve)? (?:decided|going to|moving)|(?:i|we)\b[^.,]{0,60}\bnow)\b"""
_MOVES_ON = r"\b(?:just|let'?s|focus|first|start|what|how|which|(?:tell|give|show|help) me|try|fix|write|do|can)\b"
_ASIDES = r"\b(?:scratch that|never ?mind|nvm|on second thoughts?|wait|oops|ugh|you know what|por favor|stp)\b"
_OF_THE_ASKING = r"""\b(?:should(?:n'?t| not)(?: have|'ve)|didn'?t mean to|said too|(?:that|it)(?:'s| was| is))\b
    [^,.;!?\n]*"""


def wishes(text: str) -> list[Wish]:
    """What a user's message asks to have forgotten."""
    ends = [text] if len(text) <= 2 * _END else [text[:_END].partition("\n")[0], text[-_END:].rpartition("\n")[2]]
    found: list[Wish] = []
    for own in map(_own_words, filter(may_order, map(plain, ends))):
        found += filter(None, (_wish(own, *clause) for clause in _clauses(own)))
    return [wish for wish in dict.fromkeys(found) if wish.sure or not any(other.sure for other in found)]


def _has(source: str, text: str) -> bool:
    return bool(pattern(source).search(text))


def _is(source: str, text: str) -> bool:
    return bool(pattern(source).fullmatch(text))


def _own_words(text: str) -> str:
    """The text without code, what is pasted after a colon, and quotations that speak of forgetting."""

    def unquoted(quote: re.Match[str]) -> str:
        return _NOT_OWN if may_order(said := quote[1] or quote[2] or "") else said

    text = pattern(_QUOTED).sub(unquoted, pattern(_CODE).sub(_NOT_OWN, text))
    pasted = pattern(_PASTED).search(text) if ":" in text or text[:4].lower() == "dear" else None
    return "\n".join(" ".join(line.split()) for line in text[: pasted.end() if pasted else None].splitlines())


def _clauses(text: str) -> Iterator[tuple[int, int, bool]]:
    """Where each starts, where its sentence ends, and whether it may have the subject of the clause before."""
    for sentence in pattern(_SENTENCE).finditer(text):
        if may_order(sentence[0]):
            yield sentence.start(), sentence.end(), False
            for gap in pattern(_CLAUSE).finditer(text, *sentence.span()):
                if pattern(_REPORTED).search(text, max(sentence.start(), gap.start() - 12), gap.start()):
                    break
                yield gap.end(), sentence.end(), bool(gap[1])


def _wish(text: str, start: int, stop: int, joined: bool) -> Wish | None:
    lead = pattern(_LEAD).match(text, start, stop)
    assert lead
    clause = pattern(_CLAUSE_END).split(text[lead.end() : stop].rstrip(".!? "), maxsplit=1)[0]
    if not (order := order_in(clause)):
        return None
    force, topic = order[0], _trimmed(order[1])
    polite = bool(lead[1]) or _has(_PLEASE, text[start:stop])
    asks = text[stop - 1] == "?" and not _has(r", ?\w+\?$", text[start:stop])
    if not polite and ((asks and force != "aside") or (joined and force in ("loose", "vague"))):
        return None
    if _has(_NOT_A_MEMORY, topic) or _has(_IN_A_TEXT, topic if force == "sure" else clause):
        return None
    before, after = (pattern(_ASIDES).sub("", part) for part in (text[:start], text[lead.end() + len(clause) :]))
    rest = _Rest(before, after, polite, private=_has(_PRIVATE, f"{before} {after}"))
    if force == "mute" and (
        _has(_TO_SOMEONE, clause)
        or not (_has(_FOR_GOOD, text[start:stop]) or (_has(_OWN, topic) and not rest.moves_on))
    ):
        return None
    if _is(_ONESELF, topic):
        return Wish("everything") if force == "sure" else None
    if _is(_THE_CHAT, topic) or (not topic and force == "sure" and _has(_ALL_OF_IT, clause)):
        return None if rest.corrects or rest.moves_on else Wish("chat")
    return _pointing(force, clause, rest) if _is(_POINTS_BACK, topic) else _naming(force, topic, rest)


class _Rest(NamedTuple):
    """The message around an order."""

    before: str
    after: str
    polite: bool
    private: bool

    @property
    def corrects(self) -> bool:
        return not self.private and _has(_CORRECTS, self.after)

    @property
    def moves_on(self) -> bool:
        return not self.private and _has(_MOVES_ON, self.after)


def _naming(force: Force, topic: str, rest: _Rest) -> Wish | None:
    is_own = _has(_OWN, topic)
    if force == "vague":
        return Wish("topic", topic, sure=False) if rest.private and is_own else None
    if force == "loose" and not rest.private:
        is_bare = not (rest.polite or is_own) and _tells(rest.after)
        if is_bare or (rest.moves_on and not (rest.polite and is_own)):
            return None
    if rest.corrects and force != "sure":
        return None
    return Wish("topic", topic, force == "sure" or rest.private or is_own, rest.corrects)


def _pointing(force: Force, clause: str, rest: _Rest) -> Wish | None:
    """An order about "that" or "it", which may be named before it, said with it, or in a message of its own."""
    told = pattern(_TOLD_BEFORE).search(rest.before) or pattern(_TOLD_BEFORE).match(rest.after.lstrip(" ,.-—–"))
    if rest.corrects and force != "aside":
        return None
    if told and (topic := _trimmed(pattern(_AFTER_WHAT_WAS_TOLD).sub("", "".join(filter(None, told.groups()))))):
        is_clear = force not in ("vague", "loose") or rest.private or (rest.polite and _has(TOLD, told[0]))
        is_likely = force != "vague" or _has(rf"^(?:scrub|wipe|erase)|{TOLD}", clause + told[0])
        is_clear = is_clear or (force == "loose" and rest.polite)
        return Wish("topic", topic, is_clear) if is_clear or (is_likely and not rest.moves_on) else None
    if force == "aside":
        sure = rest.polite or rest.private or not _has(r"^\w[\w' ]* (?:sav|keep|log|stor)\w* (?:it|this|that)", clause)
        sure = sure or _has(r"\b(?:my|i)\b", rest.before)
        if _tells(rest.before) or _has(r"record \w", clause) or (_tells(rest.after) and not _has(r"\bthat\b", clause)):
            return Wish("this", sure=sure)
        return Wish("next" if _has(r"about to|next|^off", clause) else "previous", sure=sure)
    is_earnest = rest.private or (force == "loose" and rest.polite and not _tells(rest.after))
    if not is_earnest and (force == "vague" or pattern(_NEVER_MIND).match(clause)):
        return None
    sure = force in ("sure", "mute") or rest.private or not _tells(rest.after)
    return Wish("this" if _tells(rest.before) and _has(_OWN, rest.before) else "previous", sure=sure)


def _trimmed(topic: str) -> str:
    topic = pattern(_AFTER_A_TOPIC).sub("", topic)
    return pattern(_BEFORE_A_TOPIC).sub("", topic, count=1)


def _tells(text: str) -> bool:
    """Whether it says anything, besides asking and being sorry."""
    text = pattern(_OF_THE_ASKING).sub("", text)
    return len(text.split()) > 2 and not is_acknowledgement(text) and not order_in(text.strip(" ,.;"))
