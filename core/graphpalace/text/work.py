"""The wording of work on a project: what is particular to a request, what was decided, and what is left to do."""

import re

from graphpalace.text.changes import cue
from graphpalace.text.english import TIME_AND_TALK
from graphpalace.text.smalltalk import PLEASANTRIES
from graphpalace.text.terms import words

Span = tuple[int, int]

_EVERYDAY_WORK = """
    add again api app bad branch break bug build bump call case change check ci class clean cleanup code command comment
    commit compile config continue create debug delete dependency deploy dev diff doc documentation edit endpoint error
    everything explain fail failure feature file find finish first fix folder format function get git go green handle
    help implement improve install issue job keep latest let like line lint linter list local locally log look main make
    master merge message method missing module move need new next now old one open package page pass pr problem
    production project pull push put read readme rebase refactor release remove rename repo repository request rerun
    restart revert review right run script see server set setup show simplify staging start step still stop suite sure
    take task test thing tidy try type typo undo unit unused update upgrade use variable version want warning way work
    write wrong
"""
_NO_TOPIC = PLEASANTRIES | frozenset(words(_EVERYDAY_WORK + TIME_AND_TALK))

_DECIDES = cue(
    r"(?:let'?s|we(?:'ll| will|'re| are| should)?|i(?:'ll| will|(?:'m| am)(?! (?:using|going|keeping|staying)))) "
    r"(?:just |only )?"
    r"(?:go(?:ing)? with|us(?:e|ing)|stick(?:ing)? (?:with|to)|stay(?:ing)? (?:with|on)|standardi[sz]\w+|adopt\w*|"
    r"(?:switch|mov|migrat)(?:e|ing)? (?:over )?to|keep(?:ing)?|drop(?:ping)?|not (?:use|support))|"
    r"(?:we|i)(?:'ve| have)? (?:decided|agreed|chose|chosen|picked|settled on|went with|"
    r"(?:switched|moved) (?:to|from))|"
    r"(?<!to )go with|stick with|decision(?=:| is)|(?:use|using) [^,.]{1,40}(?:instead of|rather than|, not)|"
    r"final answer|the plan is|keep it that way|prefer [^,.]{1,40} (?:over|to)"
)
_FORBIDS = re.compile(
    r"\W*(?:(?:no|and|also|please|btw)\W+)*(?:don'?t|do not|never)(?: ever)? "
    r"(?:use|touch|edit|modify|change|mock|commit|push|add|import|log|call|run|delete|store|put)\b",
    re.IGNORECASE,
)
_SETTLES = re.compile(r"\W*(?:(?:ok(?:ay)?|alright|fine|right)\W+)?((?:[\w.+-]+ ){1,3})it is\b\W*(?:then\W*)?$", re.I)
_TASK = re.compile(
    r"\W*(?:(?:ok(?:ay)?|now|please|pls|next|then|can you|could you)\W+)*(?:add|build|change|check|clean|create|debug|"
    r"explain|find|fix|implement|investigate|look|make|move|refactor|remove|rename|review|rewrite|update|write)\b",
    re.IGNORECASE,
)
_GO_ON = re.compile(
    r"\W*(?:(?:ok(?:ay)?|great|good|now|please)\W+)*(?:y(?:es|ep|eah)?|sure|continue|proceed|go (?:on|ahead|for it)|"
    r"keep going|carry on|(?:do|finish|fix) (?:it|them|that|those|these|both|all|the rest))\b",
    re.IGNORECASE,
)
_OF_THE_MOMENT = cue(
    r"(?<!keep it )that|it(?! that way)|these|those|them|here|this(?! repo| project| codebase)|option|one|yet|if|"
    r"maybe|whether"
)

_LEFT = r"(?:still |what'?s )?(?:left|remaining)(?: to do| work| tasks| items| steps)?|(?:still )?to[- ]?dos?"
_HEADING = re.compile(
    rf"^[\W\d]*(?:{_LEFT}|next(?: steps?| up)?|not (?:yet )?done(?: yet)?|follow[- ]?ups?|outstanding|pending|"
    r"(?:still )?open(?: items| questions| issues)?|known issues)\b[^\n.:]{0,20}?[*_ ]*(?::[^\n]*|$)",
    re.IGNORECASE | re.MULTILINE,
)
_LIST = re.compile(r"(?:\n\n?(?: *(?:[-*+•]|\d+[.)]) | {2,}\S)[^\n]*)+")
_UNFINISHED = cue(
    r"still (?:needs?|ha(?:s|ve) to|fail\w*|missing|broken|open|pending|to (?:do|be)|todo)|left to do|yet to|"
    r"(?:\w+n'?t|not|no)\b[^.,;]{1,60}\byet|not yet|remains? to|remaining (?:work|steps?|tasks?)|what(?:'s| is) left|"
    r"what remains|next (?:steps?|time|session)|tomorrow|(?:leave|left|do|finish) [^.,;]{1,60} (?:for )?later|"
    r"(?:didn'?t|did not|haven'?t|have not) (?:get|got|gotten) (?:a?round )?to|(?-i:TODO)(?=:)|unfinished|"
    r"(?:things?|items?|steps?|tasks?) (?:left|remain\w*)|(?:half|partly|partially)[- ](?:done|finished|implemented)"
)
_NOTHING_LEFT = cue(r"nothing|none|no (?:more|remaining|further|open|next)")
_SENTENCE = re.compile(r"[^\s\0](?:[^\n\0.!?]|[.!?]+(?=[^\s.!?]))*[.!?]*")
_CODE = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_LONGEST_ENDING = 6000


def particular_words(text: str) -> set[str]:
    """Its terms, without those that any project's requests have."""
    return set(words(text)) - _NO_TOPIC


def is_a_task(text: str) -> bool:
    """Whether it starts by asking for a piece of work."""
    return bool(_TASK.match(text))


def says_to_go_on(text: str) -> bool:
    return bool(_GO_ON.match(text))


def decides(sentence: str, message: str = "") -> bool:
    """Whether it chooses or forbids something that it names, so that it can be understood alone.

    What is forbidden in a `message` that sets a task is forbidden only for that task.
    """
    sentence = sentence.replace("’", "'")
    if settled := _SETTLES.match(sentence):
        return bool(particular_words(settled[1]))
    found = _DECIDES.search(sentence) or (None if is_a_task(message) else _FORBIDS.match(sentence))
    if not found or _OF_THE_MOMENT.search(re.split(r"\b(?:because|since|so|as)\b|, it|: it", sentence, maxsplit=1)[0]):
        return False
    return bool(particular_words(sentence) - particular_words(found[0]) or "instead" in found[0] or "," in found[0])


def left_to_do(text: str) -> list[Span]:
    """Where the end of a message says what is unfinished: lists under such a heading, and such sentences."""
    start = max(0, len(text) - _LONGEST_ENDING)
    prose = "\0" * start + _CODE.sub(lambda code: "\0" * len(code[0]), text[start:].replace("’", "'"))
    spans = []
    for heading in _HEADING.finditer(prose, start):
        items = _LIST.match(prose, heading.end())
        inline = heading[0].partition(":")[2].strip("*_ ")
        if (items or inline) and not _NOTHING_LEFT.match(inline or prose[heading.end() :].lstrip("\n-*• ")):
            first = heading.start() + len(heading[0]) - len(heading[0].lstrip())
            spans.append((first, (items or heading).end()))
    for sentence in _SENTENCE.finditer(prose, start):
        is_open = sentence[0].startswith("- [ ]") or (
            _UNFINISHED.search(sentence[0]) and not _NOTHING_LEFT.search(sentence[0])
        )
        if is_open and not any(first <= sentence.end() and sentence.start() <= last for first, last in spans):
            items = _LIST.match(prose, sentence.end()) if sentence[0].endswith(":") else None
            spans.append((sentence.start(), (items or sentence).end()))
    return sorted(spans)
