"""Tell a request to forget from other talk of forgetting.

A request is an order that starts a clause, in the user's own words. Of a long message only the two ends are read, which
bounds the time that any pattern takes.
"""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from graphpalace.text.changes import is_allergy
from graphpalace.text.orders import PLEASE, Order, may_order, order_in, pattern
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
_MOST_WISHES = 8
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
    |\s(?=(?:please|pls|plz|(?:can|could) (?:you|u)|i(?:'d| would)? (?:like|want|need) you) )"""
_IN_A_LIST = r"\b(?:i can|we can|to) \w+, $"
_CLAUSE_END = r"""[,;:(—–](?! ?(?:was|dass|als) |\d)|\s-+\s
    |\s(?:because|cos|since|but|and (?:don'?t|never|just|tell|start|give|try|answer))\s"""

# What shows that the object is a memory
_ABOUT = r"(?:about|abt|bout|regarding|concerning|re|to do with|related to|uber|sobre|acerca de|sur|a propos de|sul\w*)"
_WHEN = r"(?:(?:from )?(?:earlier|before|yesterday|today|just now|so far|last \w+|the other \w+)|with you|to you|here)"
_TOLD = r"""(?:(?:i|we)(?:'ve|'d| have| had| just| ever| even| never| already| hadn'?t| shouldn'?t){0,3}
    \s(?:said|(?:told|gave|given|sent) (?:you|u)|mentioned|shared|wrote|typed|talked|discussed|spoke|confessed|admitted
    |pasted|brought(?: \w+)? up|let slip|blurted(?: out)?)|(?:and told|tell|telling) (?:you|u))\b"""
_SAID = rf"""\b(?:{_TOLD}
    |(?:you|u)(?:'ve| have)? (?:remember|stored|saved|(?:have|got|know|learn(?:ed|t))(?= \w+ (?:my|me|our)\b))\b
    |(?:conversations?|chats?|discussions?|memor(?:y|ies)|mentions?|traces?)(?: we had)?(?: {_WHEN})?
      (?= (?:{_ABOUT}|of(?! the\b))\b)|references? to(?= my\b)
    |(?:my|that) (?:last|previous|earlier)(?: \w+)? messages?|the fact(?= that (?:i|my|we)\b)
    |(?:was|dass) ich(?: dir| ihnen)?|(?:gesagt|erzahlt) habe|(?:das|die sache) mit
    |wat ik (?:je )?(?:zei|vertelde) over|(?:lo |o |quello )?(?:que|che) (?:eu )?(?:te |le |ti )?
      (?:dije|conte|comente|mencione|he dicho|disse|falei|ho detto)
    |(?:ce )?que je? ?(?:t'|vous |te |')?(?:ai (?:dit|raconte|confie)|viens de (?:te |vous )?dire))"""
_MEMORY = r"""\b(?:(?:from|out of|off|in|into|to) (?:(?:your|ur)(?: [\w-]+){0,2}? (?:memory|memories|records?|mind|notes
    |history)|the record|(?:future|later) (?:chats|conversations))|^your memory|aus deine\w \w+|de t[ua] memo\w+)\b"""
_FROM_MEMORY = r"\b(?:from|out of) memory\b"
_GIST = rf"""\b(?:things?|stuff|details|info\w*|everything|anything|that) (?:{_ABOUT}|on my)\b
    |\w (?:thing|stuff|business|situation|incident)$"""
_PART = rf"\b(?:bit|part) {_ABOUT}\b"
_IDENTIFIER = r"^(?:my|our) (?:\w+ ){0,2}(?:password|pin|address|number|details|date of birth|birthday|ssn)$"
_OWN = r"\b(?:i|im|my|our|mein\w*|ich|mis?|mon|ma|mes|je)\b|\w (?:thing|stuff|business|situation|incident)$"

# What shows that it is not
_NOT_A_MEMORY = rf"""{_NOT_OWN}|\b(?:instructions?|prompts?|rules$|guidelines|right now|yet$|erst ?mal|vorerst|por ahora
    |pour (?:l'instant|le moment)|for (?:now|today|tonight|the (?:moment|time)|an? (?:sec|min|mom|whil|bit)\w*))\b"""
_NO_SUBJECT = r"""^(?:about )?(?:you|your(?! memor)|yourself|things$|stuff$|my own head|how|why|to|if|whether|when
    |i asked$|the name of|\w+ing me|me \w+)\b|you know about (?!my|me|our)"""
_CANNOT_RECALL = (
    r"\W*(?:don'?t|do not) remember\b.*(?:(?<!ok)(?<!okay)\?|\b(?:at all|exactly|lol|tbh|remind me|any ?more)\b)"
)
_IN_A_TEXT = r"""\b(?:in|from|out of) (?:the|this|that|my|your|our)(?: \w+)? (?:e-?mail|letter|cv|resume|post|reply
    |essay|draft|speech|toast|bio|report|summary|message|text|doc\w*|file|code|readme|slides?|list|story|article
    |answer|response|review|commit|description|note|application|invit\w+|version|paragraph|intro\w*|log|database)s?\b"""
_ELSEWHERE = r"\b(?:in|from|on|off|out of) (?:the|this|that|my|your|our) (?!other|future|past)"
_TO_SOMEONE = r"\bto (?:him|her|them|anyone|anybody|my|the|(?-i:[A-Z])\w+)\b"
_OF_THE_MODEL = r"""\b(?:you(?:'re| are| keep| always| said| told| gave)|saying|calling|apologi[sz]\w+|disclaimers?
    |suggest\w*|recommend\w*)\b"""
_REMINDS = r"""(?:^|[.,!?] |\b(?:please|pls|and|so|(?:will|can|do) you) )(?:remember|(?:don'?t|do not|never) forget)\b
    |\b(?:will|do) you (?:still )?(?:know|recall)\b"""
_NEVER_MIND = r"(?:about )?(?:it|everything|es|alles|todo|tout)?"

# What it is about
_AGAIN = r"\b(?:again|any ?more|ever|from now on|in (?:the )?future(?: chats| conversations)?|going forward)"
_BEFORE_A_TOPIC = rf"""(?:\W*\b(?:{_ABOUT}|{_WHEN}|of|on|you|u|wh?at(?:ever)?|(?:any|every|some)thing|all|any|every|up
    |(?:(?:the|that|those|our|your) )?(?:whole )?(?:things?|stuff|bit|part|details|info\w*)(?= {_ABOUT}| on| of|$)
    |(?:the|our)(?= +(?:{_ABOUT}|of)\b)|that(?= +\w)|just|ever|bitte|alles|von|vom|zum?|del?|a(?= mi\b)|todo|tout|du
    )\b)*\W*"""
_AFTER_A_TOPIC = rf"""(?:\W*\b(?:{_AGAIN}|{PLEASE}|{_WHEN}|thanks|thank you|ok|okay|lol|though|up|to me|for me
    |for good|completely|entirely|permanently|forever|at all|wieder|nunca mas|otra vez)\b){{0,4}}\W*$"""
_POINTS_BACK = (
    r"(?:th(?:at|is)(?: one| last \w+| part| bit)?|it|her|him|them|those|das|dies|es|davon|eso|esto|ca|cela)?"
)
_ALL_OF_IT = r"\b(?:everything|alles|todo|tout)\b(?!.*\b(?:just|gerade|acabo|viens)\b)"
_THE_CHAT = (
    r"(?:.* in )?(?:in )?(?:th(?:is|at)|our|the)(?: whole| entire)? (?:conversation|chat)(?: ever)?(?: happened)?"
)
_ONESELF = r"me|myself|mich|mi|moi"
_NAMED_BESIDE = rf"""(?:\b{_TOLD}[^.!?]{{0,40}}?\b{_ABOUT}|\b(?:stuff|thing|bit|business) (?:{_ABOUT}|with)
      |(?:^|,)\W*{_ABOUT})\b([^.!?,;]+)
    |\b{_TOLD} ((?:my|our|the|that|i)\b[^.!?,;]+)
    |\b((?:th(?:at|e)|my) (?:[\w']+ ){{1,3}})(?:{_TOLD}|stuff|thing|business|is something)(?! {_ABOUT})
    |^\W*((?:th(?:at|e)|my)(?: (?!(?:is|isn|was|are|has|stays)\b)[\w']+){{1,3}})\W*$"""
_ANY_SUBJECT = rf"\b{_ABOUT} ([^.!?,;]+)|\b((?:my|our|the)(?: [\w'-]+){{1,2}})"
_AFTER_A_NAME = r"\s(?:-|was|is|isn'?t|were|and|but|that|please|pls|from|by|[—–])\s.*"

# What the rest of the message shows
_FOR_GOOD = rf"\b(?:{_AGAIN}|never|stop|quit|want|deja|arrete|mas)\b"
_PRIVATE = r"""\b(?:(?:(?:that|it|this)(?:'?s| is)|was|too|very)(?: \w+){0,2} (?:private|personal|secret|sensitive)
    |confidential|embarrass\w*|overshar\w*|tmi|ashamed|painful|hurts|upset\w*|regret|never happened
    |between (?:us|you and me)|privat|prive|privado|wrong (?:chat|window)|said (?:too|more)|mine to (?:share|tell)
    |(?:should(?:n'?t| not)(?: have|'ve)|didn'?t mean to|wish i hadn'?t)
      \s(?:said|say|told|tell|given|shared?|mention\w*|sen[td]|pasted?))\b"""
_OF_KEEPING = r"\b(?:(?<!thank )you|your|u|subject|topic|off[- ]limits|secret|private|remembered|(?:talk|speak)\w*)\b"
_CORRECTS = r"""\b(?:instead|i meant?|make (?:it|that)|use|go(?:ing)? with|switch\w*|changed?|after all|stattdessen|typo
    |(?:it'?s|is|are) (?:actually|now)|actually (?:it|i|we)|en vez|plutot|turns out|i was wrong|fell through
    |(?:it'?s|it is) (?:on|at|in)|no longer|(?:i'?m|we'?re) (?:staying|not \w+ing)
    |(?:i|we)(?:'m|'re| am| are| have|'ve)? (?:decided|going to|moving)|(?:i|we)\b[^.,]{0,60}\bnow)\b"""
_MOVES_ON = r"\b(?:just|let'?s|focus|first|start|what|how|which|(?:tell|give|show|help) me|try|fix|\w*write|can)\b"
_ASIDES = r"\b(?:scratch that|never ?mind|nvm|on second thoughts?|wait|oops|ugh|you know what|por favor|stp)\b"
_OF_THE_ASKING = r"""\b(?:should(?:n'?t| not)(?: have|'ve)|didn'?t mean to|said too
    |(?:that|it)(?:'s| was| is| stays))\b[^,.;!?\n]*"""


def wishes(text: str) -> list[Wish]:
    """What a user's message asks to have forgotten."""
    ends = [text] if len(text) <= 2 * _END else [text[:_END].partition("\n")[0], text[-_END:].rpartition("\n")[2]]
    found: list[Wish] = []
    for own in map(_own_words, filter(may_order, map(plain, ends))):
        found += filter(None, (_wish(own, *clause) for clause in _clauses(own)))
    # In "forget the loan, and never mention it", the second order only bears out the first.
    sure = any(wish.sure for wish in found)
    found = [wish for wish in found if wish.topic] or found
    return list(dict.fromkeys(wish._replace(sure=sure) for wish in found))[:_MOST_WISHES]


def promised(text: str) -> list[Wish]:
    """What a message asks to have forgotten, given that its reply has promised to forget."""
    if found := wishes(text):
        return found
    own = _own_words(plain(text[:_END]))
    if is_allergy(own) or any(_has(other, own) for other in (_NOT_OWN, _IN_A_TEXT, _OF_THE_MODEL, _REMINDS)):
        return []
    # Models make such promises after any complaint, so the message has to bear it out.
    is_confided = _has(_SAID, own) or _has(_PRIVATE, own)
    if not (is_confided or may_order(own) or _has(_OF_KEEPING, own)):
        return []
    named = pattern(_NAMED_BESIDE).search(own) or pattern(_ANY_SUBJECT).search(own)
    topic = _named(named)
    if not _is(_POINTS_BACK, topic):
        return [Wish("topic", topic, corrects=_has(_CORRECTS, own))]
    return [Wish("previous")] if is_confided or _has(r"\b(?:that|this|it)\b", own) else []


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
                yield gap.end(), sentence.end(), bool(gap[1]) or _has(_IN_A_LIST, text[sentence.start() : gap.end()])


class _Rest(NamedTuple):
    """The message around an order."""

    before: str
    after: str

    @property
    def private(self) -> bool:
        return _has(_PRIVATE, f"{self.before} {self.after}")

    @property
    def corrects(self) -> bool:
        return not self.private and _has(_CORRECTS, self.after)

    @property
    def moves_on(self) -> bool:
        return not self.private and _has(_MOVES_ON, self.after)


def _wish(text: str, start: int, stop: int, joined: bool) -> Wish | None:
    clause = pattern(_CLAUSE_END).split(text[start:stop].rstrip(".!? "), maxsplit=1)[0]
    if not (order := order_in(clause)):
        return None
    order = order._replace(polite=order.polite or _has(PLEASE, text[start:stop]))
    rest = _Rest(*(pattern(_ASIDES).sub("", part) for part in (text[:start], text[start + order.length :])))
    topic, recalled = _topic(order.object), _is_recalled(order)
    asks = text[stop - 1] == "?" and not _has(r", ?[\w']+(?: you)?\?$", text[start:stop]) and order.force != "aside"
    # "I want to relax and forget my job" has the form of an order, but not "and don't keep it".
    if not order.polite and (asks or (joined and not recalled and order.force not in ("mute", "unkept"))):
        return None
    may_edit = not (recalled and (order.force in ("sure", "forget") or _has(_MEMORY, order.object)))
    if _has(_NOT_A_MEMORY, topic) or (may_edit and _has(_IN_A_TEXT, order.object)):
        return None
    if _has(_NO_SUBJECT, order.object) or pattern(_CANNOT_RECALL).match(text, start):
        return None
    if order.force == "mute" and not recalled and not _silences(order, clause, topic, rest):
        return None
    if _is(_ONESELF, topic):
        return Wish("everything") if recalled else None
    if _is(_THE_CHAT, topic) or (not topic and recalled and _has(_ALL_OF_IT, clause)):
        return None if rest.corrects or rest.moves_on or order.force == "ignore" else Wish("chat")
    if _is(_POINTS_BACK, topic) or _has("about to", topic):
        return _pointing(order, recalled, rest)
    return _naming(order, topic, recalled, rest)


def _is_recalled(order: Order) -> bool:
    """Whether the order itself says that it is about what the palace remembers."""
    if order.force == "sure" or _has(_MEMORY, order.object):
        return True
    if _has(_FROM_MEMORY, order.object) and _has(rf"{_OWN}|^(?:it|that|this)\b|{_GIST}", order.object):
        return True
    if order.force == "forget" and order.polite and _has(_GIST, order.object):
        return True
    return order.force != "ignore" and _has(_SAID, order.object)


def _silences(order: Order, clause: str, topic: str, rest: _Rest) -> bool:
    """Whether "don't mention" is for good, and not only for one text or one listener."""
    is_particular = _has(rf"{_OWN}|^(?:the|(?-i:[A-Z]))", topic) or _is(_POINTS_BACK, topic)
    if not is_particular or _has(_TO_SOMEONE, topic) or (_has(_ELSEWHERE, topic) and not _has(_AGAIN, clause)):
        return False
    return rest.private or _has(_FOR_GOOD, clause) or (order.polite and _has(_OWN, topic) and not rest.moves_on)


def _naming(order: Order, topic: str, recalled: bool, rest: _Rest) -> Wish | None:
    is_own = _has(_OWN, topic)
    if recalled:
        return Wish("topic", topic, corrects=rest.corrects)
    if rest.corrects:
        return None
    if order.force == "forget" and not rest.private:
        is_bare = not (order.polite or is_own) and _tells(rest.after)
        if is_bare or (rest.moves_on and not (order.polite and is_own)):
            return None
    elif order.force not in ("forget", "mute"):
        is_gist = _has(_GIST, order.object) or _has(_IDENTIFIER, topic)
        is_memory = {
            "unkept": is_gist or _has(r"^(?:that|what|where|who) (?:i|my|we)\b", order.object),
            "erase": (is_gist or _has(_PART, order.object)) and (is_own or topic[0].isupper()),
        }
        if _has(_ELSEWHERE, topic) or not (is_memory.get(order.force) or (rest.private and is_own)):
            return None
    is_earnest = order.force == "mute" or (order.force == "forget" and order.polite and not _tells(rest.after))
    return Wish("topic", topic, sure=rest.private or is_own or is_earnest)


def _pointing(order: Order, recalled: bool, rest: _Rest) -> Wish | None:
    """An order about "that" or "it", which may be named beside it, said with it, or in a message of its own."""
    if rest.corrects and order.force != "aside":
        return None
    is_clear = recalled or rest.private or order.force in ("mute", "aside")
    named = pattern(_NAMED_BESIDE).search(rest.before)
    if not named and not _has(rf"^\W*{_TOLD}", rest.after):  # "forget it, I told you I'm vegan" is a reminder
        named = pattern(_NAMED_BESIDE).match(rest.after.lstrip(" ,.-—–"))
    topic = _named(named)
    if named and not _is(_POINTS_BACK, topic):
        was_told = _has(_TOLD, named[0]) and order.force not in ("remove", "ignore")
        is_clear = is_clear or was_told or (order.polite and order.force in ("forget", "unkept"))
        is_likely = order.force in ("forget", "unkept") or (order.force == "erase" and order.polite)
        return Wish("topic", topic, is_clear) if is_clear or (is_likely and not rest.moves_on) else None
    if rest.moves_on and (not (is_clear or order.polite) or _has("wrote|typed", order.object)):
        return None
    if order.force in ("aside", "unkept"):
        if _tells(rest.before) or (_tells(rest.after) and not _has(r"\bthat\b", order.object)):
            return Wish("this", sure=is_clear)
        return Wish("next" if _has("about to|^$", order.object) else "previous", sure=is_clear or order.polite)
    is_never_mind = _is(_NEVER_MIND, order.object) and not (order.polite and not _tells(rest.after))
    if not is_clear and (order.force != "forget" or is_never_mind):
        return None
    sure = is_clear or not _tells(rest.after)
    return Wish("this" if _tells(rest.before) and _has(_OWN, rest.before) else "previous", sure=sure)


def _named(found: re.Match[str] | None) -> str:
    return _topic(pattern(_AFTER_A_NAME).sub("", "".join(filter(None, found.groups())))) if found else ""


def _topic(text: str) -> str:
    """Without the words that only say that it was told, or where it is to go from."""
    for frame in (_MEMORY, _FROM_MEMORY, _SAID):
        text = pattern(frame).sub("", text)
    text = pattern(_AFTER_A_TOPIC).sub("", " ".join(text.split()))
    return pattern(_BEFORE_A_TOPIC).sub("", text, count=1)


def _tells(text: str) -> bool:
    """Whether it says anything, besides asking and being sorry."""
    text = pattern(_OF_THE_ASKING).sub("", text)
    return len(text.split()) > 2 and not is_acknowledgement(text) and not order_in(text.strip(" ,.;"))
