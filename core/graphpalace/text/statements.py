"""Find the sentences in which a message speaks for its writer: not questions, code, quotations or pasted text."""

import re
from collections.abc import Iterator

from graphpalace.text.home_and_work import tells_home_or_work
from graphpalace.text.markup import readable

Span = tuple[int, int]

LONGEST_TYPED = 1500
"""Of a longer message, only the first and the last paragraph are taken for the user's own."""
_LONGEST_STATEMENT = 320

_NOT_PROSE = re.compile(
    r"""```.*?(?:```|\Z) | ^[ \t]*[>|][^\n]* | ^(?:\ {4}|\t)[^\n]* | <(\w[\w-]*)[^<>\n]*>.*?</\1>
       | "{3}.*?(?:"{3}|\Z) | (?<!\w)["“„«](?=[^"“”»]{24})[^"“”»]*["“”»]
       | ^(?:dear\ \w|subject:|title:|from:|-{3}|hi\ (?!claude|chatgpt|gemini|there)\w+,$).*
       | ^(?:[-\d.]+\ \*)?\*[^*\n]+\*[^\n]*""",
    re.DOTALL | re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_HANDS_OVER = re.compile(
    r"""\b(?:proof\ ?read|translate|summari[sz]e|rewrite|reword|rephrase|paraphrase|critique|classify|look\ over|
          (?:polish|shorten|tidy|edit|improve|review|check|correct|fix|grade|rate|reply|respond|continue|extract|thoughts)
            (?:\ (?:to|on|up|from))?(?:\ (?:this|these|my|it)\b|(?=:))|forwarded|past(?:ed?|ing)|the\ following|below|
          (?:this|these|his|her|their)\ (?:\w+\ )?
            (?:e-?mail|message|text|bio|post|letter|profile|note|draft|ad|sentence)s?|
          übersetz\w*|korrigier\w*|tradu[cdiz]\w*|corrig\w+|переведи\w*|исправь\w*
        )\b[^:\n]{0,100}(?::(?!//|\d)|\n)
      | \bhere(?:'?s|\ is|\ are)\ (?:the|an?|their|his|her)\ (?:\w+\ ){0,2}
        (?:issue|ticket|thread|comment|review|report|readme|log|output|e-?mail)s?\b[^\n]{0,100}\n
      | (?<!\bi\ )\b(?:wrote|writes|says|said|sent|texted|posted|reads|schreibt|schrieb|escribió|пишет)
        \b[^:\n]{0,30}:(?!//|\d)
      | (?:翻译|润色|修改|总结)[^：:\n]{0,30}[：:\n]""",
    re.IGNORECASE | re.VERBOSE,
)
_ROLE_PLAY = re.compile(
    r"""(?:^|[.!?]\ |\b(?:let'?s|can\ we|want\ to|wanna|time\ to)\ (?:\w+\ ){0,3})(?:role[-\ ]?play|rp\b)
      | \b(?:let'?s\ pretend|pretend\ (?:that\ )?(?:i'?m|i\ am|we|you|to\ be)|(?:stay|remain)\ in\ character|
        i(?:'?ll|\ will|\ shall)\ play\ (?:the|a)\ (?:part|role)|
        you(?:'re|\ are|\ play|\ be)\ [^.]{1,60}\ i(?:'?ll|\ will|\ shall)\ (?:play|be)\ (?:the|an?|your)\b|
        you(?:'re|\ are|\ be)\ (?:the|my)\ (?:dm|gm|dungeon|narrator)|
        rollenspiel|juego\ de\ rol|jeu\ de\ rôle|ролев\w+) | 角色扮演""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_BACK_TO_LIFE = re.compile(
    r"\b(?:ooc|out of character|(?:end|stop|enough|done)(?: of| with)?(?: the)? (?:role[- ]?play\w*|game|pretending)|"
    r"back to (?:reality|real life|normal)|in real life|irl|real talk)\b",
    re.IGNORECASE,
)
_SUPPOSES = re.compile(r"^\W*(?:imagine|suppose|hypothetically|let'?s say|say i|what if)\b", re.IGNORECASE)
_SENTENCE = re.compile(
    r"[^\s\0](?:[^\n\0。！？.!?]|[.!?]+(?=[^\s\0.!?])|(?<=\b\d)\.|"
    r"(?<=\b(?:Dr|Mr|Ms|St))\.|(?<=\bMrs)\.|(?<=\.[ge])\.)*[。！？.!?]*"
)
_REQUEST = re.compile(
    r"""(?:[,;:，]|\ [-–—]|\ (?=so\ ))\s*(?:so\ |and\ |but\ )?(?=(?:whats?|how|where|any|should\ i|
        (?:can|could|would|do)\ (?:you|u|i)|is\ (?:it|there)|which(?=[^.]*\?)|
        (?:please\ )?(?:suggest|recommend|give\ me|help\ me|find\ me|write\ me))\b)
      | \ (?=(?:can|could)\ (?:you|u)\b)""",
    re.IGNORECASE | re.VERBOSE,
)
_ASKS = re.compile(r"^(?:what|how|which|where|any|can|could|is|are|suggest|recommend)\b", re.IGNORECASE)
_REASON = re.compile(
    r"(?:[,;]|\b(?:given|since|because|as|considering)(?: that)?) "
    r"((?:i['’]?m|i am|i have|i can['’]?t|i don['’]?t|my \w+ (?:is|has))\b[^?]*[^?\s])",
    re.IGNORECASE,
)
_STANDING = re.compile(r"\b(?:always|never|from now on|in future|going forward|call me|stop \w+ing)\b", re.IGNORECASE)
_POLITE = re.compile(r"\W*(?:\w+\W+)?(?:can|could|would|will) (?:you|u)\b", re.IGNORECASE)
_REFERS_BACK = re.compile(r"(?:s?he'?s?|i(?:'?m| am)(?: \w+)? allergic(?! to))\b", re.IGNORECASE)
_NEXT_CLAUSE = re.compile(
    r" (?=with (?:my|our) )|(?:[,;](?: and| und| y)?| and| und| y) "
    r"(?=(?:i|im|my|we|live|living|work|based|ich|wohne|arbeite|vivo|trabajo)\b)",
    re.IGNORECASE,
)


def own_sentences(text: str) -> list[Span]:
    """In order. One that means nothing alone has the one before it.

    A sentence on the writer's home or work is cut into its clauses, since each may change alone.
    """
    prose = _own_prose(text)
    if (role_play := _ROLE_PLAY.search(prose)) and not _BACK_TO_LIFE.search(prose):
        prose = prose[: prose.rfind("\n", 0, role_play.start()) + 1]
    spans: list[Span] = []
    before: Span | None = None
    for sentence in _SENTENCE.finditer(prose):
        if _SUPPOSES.match(sentence[0]):
            break
        stated = _without_request(sentence[0]).rstrip()
        first, last = sentence.start(), sentence.start() + len(stated)
        if _ASKS.search(sentence[0]) and (reason := _REASON.search(sentence[0])):
            stated, first, last = reason[1], first + reason.start(1), first + reason.end(1)
        if before and before[1] + 1 >= first and last - before[0] <= _LONGEST_STATEMENT and _REFERS_BACK.match(stated):
            spans = [*(span for span in spans if span[0] < before[0]), (before[0], last)]
        elif 2 < len(stated) <= _LONGEST_STATEMENT:
            spans += [(first + start, first + end) for start, end in _clauses(stated)]
        before = sentence.span()
    return spans


def role_play_after(text: str) -> bool | None:
    """Whether a message starts a role play, or with False ends one. None means neither."""
    prose = _own_prose(text)
    return False if _BACK_TO_LIFE.search(prose) else True if _ROLE_PLAY.search(prose) else None


def _own_prose(text: str) -> str:
    """The text with all else blanked, so that positions stay."""
    if len(text) > LONGEST_TYPED:
        first, last = text.find("\n", 0, LONGEST_TYPED), text.rfind("\n\n", len(text) - _LONGEST_STATEMENT)
        ending = "" if last < 0 else text[last:]
        text = text[: LONGEST_TYPED if first < 0 else first + 1].ljust(len(text) - len(ending), "\0") + ending
    if "<think" in text or "data:" in text:
        shown = readable(text)
        text = text[: next((n for n, (a, b) in enumerate(zip(text, shown, strict=False)) if a != b), len(shown))]
    text = _NOT_PROSE.sub(lambda found: "\0" * len(found[0]), text)
    for lead_in in _HANDS_OVER.finditer(text):
        if not _STANDING.search(text, text.rfind("\n", 0, lead_in.start()) + 1, lead_in.end()):
            return text[: lead_in.end()]
    return text


def _without_request(sentence: str) -> str:
    """Of "I am vegan, so what can I eat?" it is the start. "Could you always be brief?" is no question."""
    if _POLITE.match(sentence) and _STANDING.search(sentence):
        return sentence
    if request := _REQUEST.search(sentence):
        return sentence if _STANDING.search(sentence, request.end()) else sentence[: request.start()]
    if "?" in sentence[-3:] or "？" in sentence[-3:]:
        return sentence[: max(sentence.rfind(","), sentence.rfind("，"), 0)]
    return sentence


def _clauses(sentence: str) -> Iterator[Span]:
    start = 0
    for gap in _NEXT_CLAUSE.finditer(sentence) if tells_home_or_work(sentence) else ():
        if " " in sentence[start : gap.start()]:
            yield start, gap.start()
            start = gap.end()
    yield start, len(sentence)
