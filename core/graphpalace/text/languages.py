"""Tell a text's language by its commonest words and its letters. Stored terms depend on these lists."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from graphpalace.text.english import STOP_WORDS

ENGLISH = "english"
_ENGLISH_CUES = {word.partition("'")[0] for word in STOP_WORDS}

# By the names of Snowball's stemmers. Before the bar are letters, and after it words.
_CUES = {
    "catalan": "àèò | amb això aquest aquesta de el els em en és i jo la les meu meva molt no on per però "
    "que què un una",
    "czech": "ěřůčšžý | ale co do jak jako je jsem jsme jsou kde kdy má mám mi moje můj na pro se si to už ve že",
    "danish": "æøå | af at den der det du en er et for har hvad hvor i ikke jeg med mig min mit og om på skal til vi",
    "dutch": " | aan dat de die een en er heb heeft het hoe ik in is maar met mijn naar niet ook op van voor waar wat "
    "we zijn",
    "estonian": "õäöü | aga ei et ja ka kas kui kus ma meie mina minu mis mu mul oli olen on oma see",
    "finnish": "äö | ei että ja kanssa kun me meillä mikä minulla minun minä missä mitä mun mutta myös oli olen on se",
    "french": "àâçèéêîôùœ | a ai au avec ce dans de depuis des du elle en est et il j je l la le les ma me mes mon ne "
    "nous on ou où pas pour qu que quel quelle qui suis sur un une vous",
    "german": "äöüß | also am an auch auf aus bei bin das dem den der die du ein eine einen es für habe haben hat "
    "ich im in ist mein meine meinem meinen meiner mich mir mit nach nicht noch sich sie sind so und von wann war "
    "was welche wie will wir wo zu zum",
    "hungarian": "áéíóöúüőű | a az csak de egy én és ez hogy hol is már meg mi mikor nekem nem vagy vagyok van volt",
    "indonesian": " | ada adalah akan aku apa dan dari dengan di ini itu kami ke mana saya sudah tidak untuk yang",
    "italian": "àèéìòù | a abbiamo al alla anche che come con cosa da dell della di dove e è gli ha ho i il in l la le "
    "ma mi mia mio nel non per più quale quando si sono un una",
    "lithuanian": "ąčęėįšųūž | apie aš bet buvo ir iš į kad kaip kas kur man mano mes su tai yra",
    "norwegian": "æøå | at av den det du en er et for har hva hvor i ikke jeg med meg min mitt og om på skal til vi å",
    "polish": "ąćęłńóśźż | a ale co czy dla do gdzie i jak jest jestem kiedy mam mi mnie moja mój na nie o się "
    "to w z że",
    "portuguese": "ãõáâçéêíóôú | a ao as da de do dos e é ela em está eu foi me meu minha na não no o onde para por "
    "qual quando que se tem tenho um uma você",
    "romanian": "ăâîșț | a am care ce cu când de din e este eu în la mai mea meu nu o pe pentru să sunt și un unde",
    "serbian": "čćđšž | ali da gde gdje i iz ja je kako koji moj moja na od sa sam se smo su šta što u za",
    "spanish": "áéíñóú | a al como cómo con cuál cuando cuándo de donde dónde el en es está estoy la las le lo los me "
    "mi mis muy no para pero por que qué se soy su tengo tiene un una y yo",
    "swedish": "åäö | att av de den det du en ett för har hur i inte jag med mig min mitt och om på ska som till vad "
    "vi är",
    "turkish": "çğıöşü | ama bana ben benim bir biz bu çok da daha de hangi için ile mi mı nasıl ne nerede ve",
}
LATIN = tuple(_CUES)
"""The languages in Latin letters that have cues, apart from English."""

_SCRIPTS = {
    "greek": ("\u0370", "\u03ff"),
    "russian": ("\u0400", "\u04ff"),
    "armenian": ("\u0530", "\u058f"),
    "arabic": ("\u0600", "\u06ff"),
    "hindi": ("\u0900", "\u097f"),
    "tamil": ("\u0b80", "\u0bff"),
}
_LAST_LATIN = "\u024f"


def _languages_by_cue() -> tuple[dict[str, list[str]], dict[str, list[str]]]:
    by_letter, by_word = defaultdict(list), defaultdict(list, {word: [ENGLISH] for word in _ENGLISH_CUES})
    for language, cues in _CUES.items():
        letters, words = cues.split("|")
        for letter in letters.strip():
            by_letter[letter].append(language)
        for word in words.split():
            by_word[word].append(language)
    return dict(by_letter), dict(by_word)


_BY_LETTER, _BY_WORD = _languages_by_cue()
_NOT_ENGLISH = _BY_WORD.keys() - _ENGLISH_CUES


def foreign(words: Sequence[str]) -> tuple[str, ...]:
    """The likeliest languages, unless English is as likely."""
    if _NOT_ENGLISH.isdisjoint(words) and "".join(words).isascii():
        return ()
    return () if ENGLISH in (found := likeliest(words)) else tuple(found)


def likeliest(words: Sequence[str]) -> list[str]:
    """The languages in Latin letters that have the most cues among some words in lower case."""
    cues = [_BY_WORD[word] for word in _BY_WORD.keys() & words]
    if not (letters := "".join(words)).isascii():
        cues += [_BY_LETTER[letter] for letter in _BY_LETTER.keys() & letters]
    votes = Counter([language for languages in cues for language in languages])
    most = max(votes.values(), default=0)
    return sorted(language for language, count in votes.items() if count == most)


def is_common(word: str, language: str) -> bool:
    return language in _BY_WORD.get(word, ())


def is_latin(word: str) -> bool:
    return word[0] <= _LAST_LATIN


def by_script(word: str) -> list[str]:
    """The language that a word in another script is taken to be in, if it has a stemmer."""
    return [language for language, (first, last) in _SCRIPTS.items() if first <= word[0] <= last]
