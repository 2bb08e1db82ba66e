"""What a message needs of memory, as far as its wording tells. The cues are English; without one, relevance decides."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from graphpalace.text.english import TIME_AND_TALK
from graphpalace.text.query import shortened
from graphpalace.text.smalltalk import PLEASANTRIES, is_acknowledgement
from graphpalace.text.terms import words

_SENTENCE = re.compile(r"[^.!?\n]+[.!?]*")
_ASKS = re.compile(
    r"\?|^\W*(?:(?:and|so|ok|please|also|hey)\W+)*(?:whats?|when|where|which|who|how|why|did|have|was|were|remind|tell|"
    r"list|show|give|summari[sz]e|recap|repeat|(?:re)?send|name|i need|i want|(?:can|could) (?:you|u))\b",
    re.I,
)
_SURELY_PAST = re.compile(
    r"\b(?:remind me|resend|repeat (?:the|that|your|what)|(?:you|i) (?:remember|recall)|"
    r"last time|(?:i|we)(?:'ve| have)? (?:told|said|mentioned)|"
    r"(?:we|you) (?:discussed|talked|said|told|suggested|recommended|gave|wrote|made|decided|agreed)|"
    r"(?:what|when|where|which|who|why|how)\b[^,]{0,40}\b(?:did|was|were|have) (?:i|we|you|my|our)|"
    r"(?:send|give|show|tell|list|paste)\b[^,]{0,60}\bagain)\b",
    re.I,
)
_MAYBE_PAST = re.compile(
    r"\b(?:did|didn't|remember|recall|again|earlier|previously|ago|so far|was|were|had|about me|(?:have|has) (?:i|we)|"
    r"(?:i|we)(?:'ve| have)? ever|(?:what|when|where|which|who)(?:'s| is| are)? (?:my|our|\w+'s)|"
    r"(?:what|when|where|which|who)\b[^,]{0,30}\b(?:do|am) i)\b",
    re.I,
)
_OWN = re.compile(r"\b(?:i|my|me|we|our|you)\b|(?-i:[a-z] [A-Z])", re.I)
_BROAD = re.compile(
    r"\b(?:how (?:many|much|often)|list|all|every\w*|each|total|summari[sz]e|recap|overview|so far|"
    r"(?:what|which) (?:\w+ )?(?!has|was|does)\w{2,}[^\Wsiu]s)\b",
    re.I,
)
_OF_A_REPLY = re.compile(
    r"\b(?:again|repeat|resend|in full|(?:did|didn't) you|your (?:\w+ )?(?:answer|reply|suggestions?|advice|list)|"
    r"you (?:\w+ )?(?:\w+ed|said|told|gave|wrote|made|sent|came up))\b",
    re.I,
)
_LATEST = re.compile(
    r"\b(?:last time|(?:last|previous|latest) (?:chat|conversation|session|talk)|le(?:ft|ave) off|where were we|"
    r"where (?:did )?we (?:stop|stopped|got to|get to))\b",
    re.I,
)
_OF_THE_USER = re.compile(
    r"\b(?:about (?:me|myself)\b(?! \w+ing)|who (?:am i|i am)|describe me|my (?:profile|preferences))", re.I
)
_UNFINISHED = re.compile(r"\b(?:(?:left|still|remains?|remaining) to (?:do|be done)|how far did (?:i|we))\b", re.I)
_REFERS_BACK = re.compile(
    r"^\W*(?:and|also|but|what about|how about)\b|\b(?:it|its|that|this|they|them|their|those|these|he|him|his|she|her|"
    r"there|the (?:\w+ )?ones?|the other|the same)\b",
    re.I,
)
_NO_TOPIC = PLEASANTRIES | frozenset(words(f"{TIME_AND_TALK} continue pick resume back left leave session stop thing"))
_MOST_WORDS_OF_A_FOLLOW_UP = 3
_LONG_MESSAGE = 150


class Need(NamedTuple):
    nothing: bool = False
    """It is an acknowledgement or a greeting."""
    past: bool = False
    """It asks about what was said or done."""
    in_passing: bool = False
    """Only a word such as "was" says so, in a long message."""
    broad: bool = False
    """It counts or lists, so it needs a little of many chats."""
    reply: bool = False
    """It asks for something that the model wrote."""
    latest: bool = False
    """It asks for the latest chat, with no topic of its own."""
    ending: bool = False
    """It asks where a topic was left, which the end of that topic's chat tells."""
    profile: bool = False
    """It asks what is known of the user."""
    follows: bool = False
    """It cannot be understood without the turns before it."""


def need_of(message: str, earlier: Sequence[str] = ()) -> Need:
    """`earlier` has the chat's last messages. A follow-up goes on asking what the message before it asked."""
    need = _by_its_words(message)
    if need.follows and len(earlier) > 1 and "?" in message:
        before = _by_its_words(earlier[-2])
        return need._replace(past=need.past or before.past, reply=need.reply or before.reply)
    return need


def _by_its_words(message: str) -> Need:
    text = shortened(message).replace("’", "'")
    topic = {word for word in words(_LATEST.sub("", text)) if word not in _NO_TOPIC}
    if _LATEST.search(text) and not topic:
        return Need(past=True, latest=True)
    asked = " ".join(filter(_ASKS.search, _SENTENCE.findall(text)))
    ending = bool(_LATEST.search(text) or _UNFINISHED.search(asked))
    surely = ending or bool(_SURELY_PAST.search(asked))
    past = surely or bool(_MAYBE_PAST.search(asked))
    if not past and is_acknowledgement(text) and not (asked and _REFERS_BACK.search(asked)):
        return Need(nothing=True)
    reply = bool(_OF_A_REPLY.search(asked))
    broad = bool(_BROAD.search(asked) and _OWN.search(asked))
    follows = len(topic) <= _MOST_WORDS_OF_A_FOLLOW_UP and bool(_REFERS_BACK.search(text) or not topic)
    in_passing = past and not surely and len(text) > _LONG_MESSAGE
    profile = bool(_OF_THE_USER.search(text))
    return Need(
        past=past, in_passing=in_passing, broad=broad, reply=reply, ending=ending, profile=profile, follows=follows
    )
