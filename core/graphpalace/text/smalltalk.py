"""Tell what says nothing from what does. It goes by English words, and a few of other languages."""

import re
from itertools import islice

from graphpalace.text.terms import words

PLEASANTRIES = frozenset(
    words("""
    absolutely actually afternoon agree agreed ah aha alright amazing anything anyway appreciate awesome aw bad bit
    brilliant btw bye care catch certainly chat cheers congrats congratulations cool course day definitely dear doing
    enjoy evening everything exactly excellent fair fantastic fine fun funny get glad go going gonna good goodbye
    goodnight got gotcha great ha haha hahaha happy hear hehe hello help helpful hey hi hiya hm hmm hope huh idea
    indeed interesting k kind kk know later let lmao lol look lot lovely make maybe mind morning much neat never new
    nice night nope noted nothing now np oh ok okay omg one ooh perfect please pleasure pretty problem quite really
    right say see sense small something soon sorry sound still sup sure sweet take talk test thank thanks thing think
    tho thx time today tomorrow totally true ty uh um understood way weather weekend welcome well whoa wonderful
    worries wow ya yay yea yeah yep yes yo yup
    """)
)
_GO_AHEAD = frozenset(
    words("""
    ahead carry continue done keep lgtm many next proceed ready retry start stop try wait works worked
    alles bitte danke dank dir gerne genau gut hallo ja klar nein perfekt prima super tschüss vielen weiter
    adiós bien claro gracias hola muchas si sigue vale accord beaucoup bonjour merci non oui salut ciao grazie obrigado
    да ладно нет пожалуйста привет продолжай спасибо хорошо 你好 好的 谢谢 继续 はい ありがとう
    """)
)
_LONGEST = 200
_OF_THE_SPEAKER = re.compile(r"\b(?:i|im|my|we|our)\b", re.IGNORECASE)
_SET_PHRASES = re.compile(
    r"\b(?:i(?: really| totally)? (?:agree|see|know|understand|appreciate|think|hope|guess|like|love|get|got)|"
    r"(?:i'?m|i am|we're) (?:glad|good|fine|done|ready|sorry|sure)|i(?:'ll| will)|"
    r"(?:can|may) i help|my (?:bad|pleasure))\b",
    re.IGNORECASE,
)
_NARRATION = re.compile(r"(?:(?:ok|okay|now|first|next|great|sure)\W+)*(?:let me|let's|i'll|i will)\b[^\n]{0,60}", re.I)
_ONESELF = re.compile(r"(?<!can )(?<!do )\b(?:i|im|my|we|our)\b", re.IGNORECASE)
_SPECIFIC = re.compile(r"[\d`/]|(?<![.!?]) (?!I\b)[A-Z]")
_DRAWN_OUT = re.compile(r"(\w)\1+\b")  # "heyy"
_SECOND_SENTENCE = re.compile(r"[.!?] \w")


def is_pleasantry(text: str) -> bool:
    return is_acknowledgement(text) and PLEASANTRIES.issuperset(words(text))


def is_acknowledgement(text: str) -> bool:
    """Whether it only thanks, greets, agrees or says to go on."""
    # Most texts fail at their first words, and recall asks this of each hit.
    if len(text) > _LONGEST or not all(map(_only_agrees, (" ".join(text.split(maxsplit=2)[:2]), text))):
        return False
    return not _OF_THE_SPEAKER.search(_SET_PHRASES.sub("", text.replace("’", "'")))  # as in "my test is tomorrow"


def _only_agrees(text: str) -> bool:
    spellings = {text.casefold(), _DRAWN_OUT.sub(r"\1", text.casefold())}
    return any(all(word in PLEASANTRIES or word in _GO_AHEAD for word in words(each)) for each in spellings)


def is_specific(text: str) -> bool:
    """Whether it has a name, a number or code."""
    return bool(_SPECIFIC.search(text))


def is_courtesy(text: str) -> bool:
    """Whether a reply is pleasantries and at most one other word, as in "Good luck, and be kind to yourself."."""
    if len(text) > _LONGEST:
        return False
    others = (word for word in words(text.casefold()) if word not in PLEASANTRIES and word not in _GO_AHEAD)
    count = len(list(islice(others, 2)))
    return count <= 1 < len(list(words(text.casefold()))) - count and not is_specific(text)


def is_about_oneself(text: str) -> bool:
    return bool(_ONESELF.search(text))


def is_narration(text: str) -> bool:
    """Whether a model only says what it is about to do, as in "Let me look at the task."."""
    return bool(_NARRATION.fullmatch(text.strip())) and not (is_specific(text) or _SECOND_SENTENCE.search(text))
