"""The words that say what a message is about, and the name that they give a room."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from graphpalace.text import terms
from graphpalace.text.english import BASE_FORMS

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
# These help to match a message with a room, but say nothing as its name.
_VAGUE_WORDS = """
    wont isnt doesnt wasnt arent couldnt wouldnt shouldnt havent hes shes theyre youre whats theres lets pls plz kinda
    everywhere anywhere somewhere beyond behind despite toward towards upon among throughout onto less least far
    simple clear key quick easier full high low huge major particular common current recent early late daily entire
    extra exact actual initial final previous essential significant crucial complex solid strong deep straightforward
    fascinating unique fresh free small large bigger biggest larger smaller higher lower longer further potential
    conversation topic subject aspect approach area fact issue item step level phase section result impact benefit
    role goal focus challenge amount number version piece place end case term word effort progress process situation
    become involve require achieve handle manage maintain realize prefer mention discuss explore wondering curious
    monday tuesday wednesday thursday friday saturday sunday january february march april june july august september
    october november december others hallo danke gut guten
    aber alle als auch auf aus bei bin bitte das dass dem den der des dich die dir doch ein eine einem einen einer
    für gibt habe haben heute ich ihr ihre immer ist jetzt kann kein keine mal mehr mein meine meinem meinen meiner mich
    mir mit nach nicht noch nur oder schon sehr sich sie sind soll über und uns vom von vor welche wenn wie wir wird
    zum zur como cuando del ella esta este estoy hay las los más muy para pero por porque puedo que qué sobre tengo una
    avec cette dans est les mais mes mon nous pas pour qui sont suis sur très une vous che della non sono não uma
    een het niet voor это как что для или меня мне все так
"""
_VAGUE = frozenset(terms.terms_of(_VAGUE_WORDS).tolist())
_OPENING_TERMS = 160
_OPENING_CHARACTERS = 1000
_LONGEST_WORD = 20
_UNSPACED_NAME = 8
# Combining marks and the vowel signs of Indic and South-East Asian scripts are not \w.
_TOKEN = re.compile(r"[\w\u0300-\u036f\u0900-\u0963\u0966-\u0eff]+(?:['’@./]\w+)*|[^\w\s-]")
_WORD = re.compile(r"(?:[^\W\d_]|[\u0300-\u036f\u0900-\u0963\u0970-\u0eff]){3,}")

_DETERMINERS = frozenset("a an the my our your his her their its".split())
_BEFORE_A_NOUN = _DETERMINERS.union("some new about for on of in with at from".split())
_BEFORE_A_VERB = frozenset("i you we they he she it to can could will would should i'll i'd i've don't let's".split())
_NO_NOUN = re.compile(r"(?<!fami)(?<!supp)ly$|[^e]ed$|(?:ful|ous|less|[ai]ble|ical|tial|[st]ive|ize)$")
_PAIR_LIFT = 1.6
_REPEAT_LIFT = 0.1


class Name(NamedTuple):
    """What a room could be called."""

    name: str
    stems: tuple[int, ...]
    merit: float
    texts: int
    """How many of the texts have it."""


def topical(packed: bytes | None) -> Counter[int]:
    """How often each term that could mark a topic occurs. A long text says what it is about in its opening."""
    opening = terms.unpack((packed or b"")[: 4 * _OPENING_TERMS]).tolist()
    return Counter([term for term in opening if term not in _EVERYDAY])


def telling(packed: bytes) -> frozenset[int]:
    """The terms of a whole text that could mark a topic."""
    return frozenset(terms.unpack(packed).tolist()) - _EVERYDAY


def names_for(texts: Iterable[str], speakers: Collection[int] = ()) -> list[Name]:
    """The texts' words and pairs of words, led by those that most texts use as a noun.

    Numbers, addresses and speakers' names are left out.
    """
    found: dict[tuple[int, ...], list[tuple[float, str]]] = {}
    for text in texts:
        own: dict[tuple[int, ...], tuple[float, str]] = {}
        for stems, spelling, merit in _phrases(text, speakers):
            if stems in own:
                merit, spelling = max((merit, spelling), own[stems])
                merit += _REPEAT_LIFT
            own[stems] = merit, spelling
        for stems, use in own.items():
            found.setdefault(stems, []).append(use)
    names = (
        Name(max(uses)[1], stems, len(uses) ** 0.5 * sum(merit for merit, _ in uses), len(uses))
        for stems, uses in found.items()
    )
    return sorted(names, key=lambda name: -name.merit)


def stems_of(name: str) -> tuple[int, ...]:
    return tuple(_read(word).stem for word in name.split("-"))


def is_drawn_from(name: str, texts: Iterable[str]) -> bool:
    """Whether each word of a room's name is in one of the texts."""
    missing = set(name.split("-"))
    for text in texts:
        if any(word in text.lower() for word in missing):
            missing.difference_update(map(str.lower, _tokens(text, len(text))))
        if not missing:
            return True
    return False


def _tokens(text: str, characters: int) -> list[str]:
    tokens = _TOKEN.findall(text[:characters])
    if len(text) > characters:
        tokens = tokens[:-1] or tokens  # it may be half a word
    # Where a script has no spaces, a token is a whole clause.
    return [
        token[:_UNSPACED_NAME] if "\u0e00" <= token[0] < "\u1e00" or token[0] >= "\u3000" else token for token in tokens
    ]


def _phrases(text: str, speakers: Collection[int]) -> Iterator[tuple[tuple[int, ...], str, float]]:
    """The stems and spelling of each word and pair, and how much it looks like a subject where it stands."""
    before = "."
    for could_name, group in groupby(_tokens(text, _OPENING_CHARACTERS), lambda token: _could_name(token, speakers)):
        run = list(group)
        if not could_name:
            *earlier, before = (token.lower().replace("’", "'") for token in run[-2:])
            if earlier and earlier[0] in _DETERMINERS and before.isalpha():
                before = earlier[0]  # "my old bike"
            continue
        if before in _BEFORE_A_VERB and len(run) > 1:
            before = run.pop(0)
        setting = 1.0 if before in _BEFORE_A_NOUN else 0.3 if before in _BEFORE_A_VERB else 0.6
        for place, token in enumerate(run):
            word, stem, merit = _read(token)
            if token[0].isupper() and (place or before[0].isalpha()):  # a proper name
                merit *= 1.2
            # A word that another follows may only describe it, and a third one is often the verb.
            yield (stem,), word, merit * setting * (1.0 if place == len(run) - 1 else 0.7)
            if place and (first := _read(run[place - 1])).stem != stem:
                lift = _PAIR_LIFT * (1.0 if place == 1 else 0.8)
                yield (first.stem, stem), f"{first.word}-{word}", (2 * merit + first.merit) / 3 * setting * lift


class _Word(NamedTuple):
    word: str
    stem: int
    merit: float


def _could_name(token: str, speakers: Collection[int]) -> bool:
    return 2 < len(token) <= _LONGEST_WORD and (read := _read(token)).merit > 0 and read.stem not in speakers


@lru_cache(20_000)
def _read(token: str) -> _Word:
    """Long words tend to be rare ones, and a verb, an adverb or an adjective is seldom a subject."""
    word = token.lower()
    stems = [stem for stem in topical(terms.pack(word)) if stem not in _VAGUE] if _WORD.fullmatch(word) else ()
    if not stems:
        return _Word(word, 0, 0.0)
    form = 0.25 if _NO_NOUN.search(word) or word in BASE_FORMS else 0.6 if word.endswith("ing") else 1.0
    return _Word(word, stems[-1], form * (0.6 + min(len(word), 8) / 20))
