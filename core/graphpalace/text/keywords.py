"""The words that say what a message is about, and the name that they give a room."""

import re
from collections import Counter
from collections.abc import Collection, Iterable

from graphpalace.text import terms

_EVERYDAY_WORDS = """
    hi hey hello bye goodbye goodnight morning afternoon evening night thanks thank thx please sorry welcome cheers
    yes yeah yep yup nope nah ok okay alright sure wow whoa oh ah aw aww hmm haha lol omg btw congrats congratulations
    good great nice cool awesome amazing wonderful fantastic lovely beautiful gorgeous cute sweet fun funny perfect
    excellent incredible impressive interesting exciting excited glad happy proud lucky grateful thankful fine bad sad
    tough hard easy busy tired crazy special important helpful useful favorite favourite best better worse worst
    really totally definitely absolutely actually basically probably maybe perhaps certainly especially exactly quite
    pretty super truly always never often sometimes usually already still even ever yet soon later lately recently
    finally currently anyway though although however instead else rather almost enough well much many lot lots bit
    little big small long short new old next last first second third one two three four five six seven eight nine ten
    today tomorrow yesterday tonight day week weekend month year time moment minute hour ago since now back away around
    along together ahead forward within without across via per etc like unlike another every either whether whatever
    something anything everything nothing someone anyone everyone thing stuff way kind sort type part side couple
    get go gonna gotta wanna come make take give put keep let see look seem sound feel think know mean say tell talk
    ask answer question hear listen want need wish hope try use find found help start begin stop end finish done
    love enjoy appreciate agree understand remember remind forget mind wonder guess believe care worry wait stay
    happen turn bring show share check catch continue consider decide choose add include provide offer create explain
    describe suggest suggestion recommend recommendation advice tip idea option example detail information note noted
    may might must shall able possible likely right wrong true real whole different similar specific general various
    several certain main overall additional usual sense problem matter point reason chance luck worth ready
    people person guy friend life world work plan change set follow base allow ensure become leave call move pick
    inspire motivate support experience journey joy positive passion difference chat speak reply message assistant
    photo picture pic image redacted http https www com dont im ive cant didnt thats
"""
_EVERYDAY = frozenset(terms.terms_of(_EVERYDAY_WORDS).tolist())
_OPENING_TERMS = 160
_OPENING_CHARACTERS = 1000
_LONGEST_WORD = 20
_UNSPACED_NAME = 8
# Combining marks and the vowel signs of Indic and South-East Asian scripts are not \w.
_TOKEN = re.compile(r"[\w\u0300-\u036f\u0900-\u0963\u0966-\u0eff]+(?:['’@./]\w+)*|[^\w\s-]")
_WORD = re.compile(r"(?:[^\W\d_]|[\u0300-\u036f\u0900-\u0963\u0970-\u0eff]){3,}")
_BEFORE_A_SUBJECT = frozenset("a an the my our your his her their some new about for on of to in with".split())


def topical(packed: bytes | None) -> Counter[int]:
    """How often each term that could mark a topic occurs. A long text says what it is about in its opening."""
    opening = terms.unpack((packed or b"")[: 4 * _OPENING_TERMS]).tolist()
    return Counter([term for term in opening if term not in _EVERYDAY])


def telling(packed: bytes) -> frozenset[int]:
    """The terms of a whole text that could mark a topic."""
    return frozenset(terms.unpack(packed).tolist()) - _EVERYDAY


def name_for(texts: Iterable[str], speakers: Collection[int] = ()) -> str | None:
    """The word or pair of words most like the texts' subject. Numbers, addresses and speakers' names are left out."""
    counts: Counter[str] = Counter()
    phrases: dict[tuple[str, ...], float] = {}
    for text in texts:
        run: list[str] = []
        before = ""
        for token in [*_tokens(text, _OPENING_CHARACTERS), "."]:
            if _could_name(token, speakers):
                run.append(token)
                continue
            counts.update(run)
            for start in range(max(len(run) - 1, bool(run))):
                phrase = tuple(dict.fromkeys(run[start : start + 2]))
                merit = _merit(phrase) + (start == 0 and before in _BEFORE_A_SUBJECT)
                phrases[phrase] = max(merit, phrases.get(phrase, merit))
            run, before = [], token
    if not phrases:
        return None
    return "-".join(max(phrases, key=lambda phrase: phrases[phrase] + sum(counts[word] ** 0.5 for word in phrase)))


def is_drawn_from(name: str, texts: Iterable[str]) -> bool:
    """Whether each word of a room's name is in one of the texts."""
    missing = set(name.split("-"))
    for text in texts:
        if any(word in text.lower() for word in missing):
            missing.difference_update(_tokens(text, len(text)))
        if not missing:
            return True
    return False


def _tokens(text: str, characters: int) -> list[str]:
    tokens = _TOKEN.findall(text[:characters].lower())
    if len(text) > characters:
        tokens = tokens[:-1] or tokens  # it may be half a word
    # Where a script has no spaces, a token is a whole clause.
    return [
        token[:_UNSPACED_NAME] if "\u0e00" <= token[0] < "\u1e00" or token[0] >= "\u3000" else token for token in tokens
    ]


def _could_name(token: str, speakers: Collection[int]) -> bool:
    if len(token) > _LONGEST_WORD or not _WORD.fullmatch(token):
        return False
    return any(term not in speakers for term in topical(terms.pack(token)))


def _merit(phrase: tuple[str, ...]) -> float:
    """Long words tend to be rare ones, and a subject seldom ends in a verb or an adverb."""
    verbs = sum(word.endswith(("ly", "ed")) for word in phrase) + phrase[-1].endswith("ing") / 2
    return sum(min(len(word), 9) for word in phrase) / 12 - verbs
