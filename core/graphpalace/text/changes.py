"""Tell from their wording whether one statement changes another. In doubt, both hold."""

import re

from graphpalace.text.smalltalk import PLEASANTRIES
from graphpalace.text.terms import words

RELATIVE = (
    r"wife|husband|partner|fianc\w+|(?:girl|boy)friend|[gb]f|son|daughter|sis(?:ter)?|bro(?:ther)?|m[ou]m|mother|dad|"
    r"father|parents|grand\w+|dog|cat|puppy|kitten"
)
_OUTSIDERS = r"friend|colleague|co-?worker|neighbou?r|client|boss|cousin|aunt|uncle"


def cue(pattern: str) -> re.Pattern[str]:
    """Any of some words or phrases, in any case."""
    return re.compile(rf"\b(?:{pattern})\b", re.IGNORECASE)


NOW = cue(r"now(?! and then)|nowadays|these days|instead|switch(?:ed|ing)?|changed|jetzt|ahora|maintenant|теперь")
ADDS = cue(
    r"also|too|as well|another|second|side|part[- ]time|volunteer\w*|weekends|\w{3,6}days|evenings|holiday|summers|"
    r"auch|también|aussi|тоже"
)
LONG_AGO = cue(
    r"used to|grew up|born|originally|years ago|as a (?:kid|child)|back (?:then|in \d+)|in (?:19\d\d|20[01]\d)|früher"
)
_ENDED = cue(
    r"no longer|anymore|any more(?! \w)|used to|stopped|quit|g[ai]ven? up|(?:gone|went) (?:right )?off|sold|"
    r"got rid of|outgrew|switched from|(?:nicht|kein\w*(?: \w+)?) mehr|ya no|больше не"
)
_CORRECTS = cue(
    r"actually,? (?:it|its|make|the|my|no|let|use|we|that|call)|correction|i meant|instead|turns out|"
    r"(?:scrap|scratch|make) that|not \w+,? (?:but|it'?s)|(?<=, )not \w+|\d\w* not (?:the )?\d\w*|"
    r"(?:chang|replac|remov|updat|postpon|reschedul|switch|revert|cancell?)(?:ed|ing)|moved|pushed (?:back|to)|"
    r"(?:change|replace|remove|update|postpone|switch|revert|cancel|delete)(?= (?:it|that|this|my|our|back)\b|"
    r"[^.]{0,80} (?:to|from|with)\b)|called off|halved|doubled|(?:increas|decreas|rais|lower|reduc|bump)ed|upped|"
    r"(?:up|down|back) to \W?\d+|\d\w* now|now (?:it'?s|i|we)|lately|these days|again now|broke up|divorced|died|"
    r"passed away|(?:rip|take|tear)(?: \w+){1,2} out|(?<!a )(?:drop|dropped|ditch|ditched|ditching)|go(?:ing)? back to|"
    r"(?:skip|no need to|don'?t bother)[^.]{0,60} (?:from now on|going forward|in (?:the )?future)|"
    r"the other (?:option|approach|way|thing)|finished|completed|done with|cross\w* off|doch|stattdessen|verschoben|"
    r"en realidad|cambi\w+|finalement"
)
_CLAUSE = re.compile(r"[,;.!]|\b(?:but|and|because|since|so|though|aber|pero)\b", re.IGNORECASE)
_MY = re.compile(
    r"\b(?:my|our) ((?:[\w']+ ){1,4}?)(?:is|are)\b|\b(call me)\b|\bi(?:'?m| am) \d\d( years)", re.IGNORECASE
)
_HAS_ONE_VALUE = cue(
    r"favou?rite|fave?|name|number|address|e-?mail|birthday|budget|goal|target|salary|rent|call me|years"
)
_SOMEONE_ELSE = cue(r"s?he'?s?|they|theyre|his|her|their|you|er|sie|él|ella")
_ANOTHER = cue(rf"s?he|(?:my|our) (?:\w+ )?(?:{RELATIVE}|{_OUTSIDERS})(?!\w| and (?:i|me)\b)")
_OUTSIDER = cue(_OUTSIDERS)
_RUN_OUT = cue(r"(?:have|got) (?:any|enough)")
_GOES_ON = cue(r"(?:not|never|\w+n'?t) (?:\w+ )?(?:stopped|quit|g[ai]ven? up|sold)")
_ONESELF = cue(r"i|im|me|we|us")
_DISLIKES = cue(r"hated?|dislike|detest|loathe|(?:can'?t|cannot) stand|avoid")
_NEGATIVE = cue(r"not?|never|\w+n'?t|cannot|kein\w*|nie|nicht|nunca")
_ALLERGY = re.compile(r"al+erg|anaphyla|epi-?pen|co?eliac|intoleran|unverträglich|vertrage|аллерги|过敏", re.IGNORECASE)
_NO_TOPIC = PLEASANTRIES | frozenset(
    words("""
    im ive dont cant longer anymore any used use stopped quit gave given gone sold rid switched outgrew like love hate
    dislike detest loathe stand avoid prefer keen fan big huge honestly anyway speaking always allergic allergy eat
    drink live living based moved work working job started starting flat house home place ich wir bin wohne arbeite
    als bei nach mehr nicht kein keine vivo trabajo en de la el je
    """)
)
_MOST_OTHER_WORDS = 2
_SUBJECT_AND_VERB = re.compile(
    r"(?:i|we) (?:am |are |now |always |usually )?\w+(?<!ed)|(?:[\w'’]+ ){1,6}?(?:is|are|\w{3,}s(?= ))", re.I
)
_HAS_MANY_VALUES = cue(
    r"(?:like|love|enjoy|hate|prefer|want|need|know|speak|play|own|think)s?|ha(?:s|ve|d)|can|"
    r"took|went|saw|met|made|got|bought|read|ate|did|was|were|spent|will|just|really"
)


def topic_of(text: str) -> set[str]:
    """The words that say what a statement is about."""
    return set(words(text.casefold())) - _NO_TOPIC


def is_allergy(text: str) -> bool:
    return bool(_ALLERGY.search(text))


def is_about_another(text: str) -> bool:
    """Whether somebody else is named before the speaker is."""
    another = _ANOTHER.search(text)
    return bool(another and not _ONESELF.search(text, 0, another.start()))


def is_about_an_outsider(text: str) -> bool:
    """What is true of the speaker's family may bear on the speaker, and what is true of others does not."""
    return is_about_another(text) and bool(_OUTSIDER.search(text)) and not _ONESELF.search(text)


def tells_of_a_change(text: str) -> bool:
    """Whether it may correct, end or replace something that was said before."""
    return bool(_CORRECTS.search(text) or _ENDED.search(text))


def contradicts(later: str, earlier: str) -> bool:
    """Whether it ends or reverses all that the earlier one says, or gives a new value to what has only one."""
    return _ends(later, earlier) or _reverses(later, earlier) or _has_a_new_value(later, earlier)


def conflicts(later: str, earlier: str, question: str) -> bool:
    """Whether two answers to a question about the present may not both hold, by their wording alone."""
    if contradicts(later, earlier):
        return True
    old, new, asked = topic_of(earlier), topic_of(later), topic_of(question)
    if ADDS.search(later) or LONG_AGO.search(later) or is_allergy(earlier):
        return False
    if tells_of_a_change(later) and old & new:
        return bool(asked & new) or not asked & old or bool((old & new) - asked)
    frames = [found and found[0].casefold() for found in map(_SUBJECT_AND_VERB.match, (later, earlier))]
    has_one_value = frames[0] and frames[0] == frames[1] and not _HAS_MANY_VALUES.search(frames[0])
    return bool(has_one_value) and old != new and asked & old <= new


def revises(later: str, earlier: str) -> bool:
    """For two statements that are alike in meaning: whether the later says that it takes the other's place."""
    if ADDS.search(later) or _is_a_list(earlier) or (_NEGATIVE.search(later) and _NEGATIVE.search(earlier)):
        return False
    return bool(NOW.search(later) and topic_of(later) & topic_of(earlier))


def _ends(later: str, earlier: str) -> bool:
    held = topic_of(earlier)
    for clause in filter(_ENDED.search, _CLAUSE.split(later)):
        ended = topic_of(clause.partition(" to ")[0] if "switched from" in clause else clause)
        is_all_of_it = ended <= held and (len(held - ended) <= _MOST_OTHER_WORDS and not _is_a_list(earlier))
        # "I stopped eating nuts" ends neither an allergy to them nor "I can't eat nuts".
        is_the_same_stance = (is_allergy(clause), bool(_DISLIKES.search(clause))) == (
            is_allergy(earlier),
            not is_allergy(earlier) and _is_against(earlier),
        )
        if (
            ended
            and is_all_of_it
            and is_the_same_stance
            and not (_SOMEONE_ELSE.search(clause) or _GOES_ON.search(clause))
        ):
            return True
    return False


def _reverses(later: str, earlier: str) -> bool:
    if is_allergy(earlier) != is_allergy(later) or any(
        cue.search(later) for cue in (_ENDED, LONG_AGO, _SOMEONE_ELSE, _RUN_OUT)
    ):
        return False
    return _is_against(later) != _is_against(earlier) and topic_of(later) == topic_of(earlier) != set()


def _has_a_new_value(later: str, earlier: str) -> bool:
    new, old = _MY.search(later), _MY.search(earlier)
    if not (new and old) or ADDS.search(later) or _is_a_list(earlier):
        return False
    subject, other = (set(words(found[found.lastindex or 0])) - {"new"} for found in (new, old))
    # One may have several sisters, each with a name.
    is_one_of_many = "name" in subject and len(subject) > 1
    return subject == other and bool(NOW.search(later) or (_HAS_ONE_VALUE.search(new[0]) and not is_one_of_many))


def _is_against(text: str) -> bool:
    return bool(_DISLIKES.search(text) or _NEGATIVE.search(text))


def _is_a_list(text: str) -> bool:
    return sum(bool(topic_of(part)) for part in _CLAUSE.split(text)) > 1
