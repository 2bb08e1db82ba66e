"""Find the names in a text by how they are written. The rules suit English."""

import re
import unicodedata
from collections.abc import Iterator

from graphpalace.text.english import BASE_FORMS, STOP_WORDS

_MOST_WORDS = 5
_MOST_CHARACTERS = 80
_LONGEST_PATH = 200

# Words that are often capitalised and name nothing: they open a sentence, lead a name, or tell the time.
_ORDINARY = STOP_WORDS.union(
    """
    hi hey hello dear thanks thank thx yes yeah yep yup nope ok okay oh ah wow whoa woah hmm haha lol omg btw fyi asap
    please sorry sure well congrats congratulations bye goodbye cheers welcome good great nice cool awesome amazing
    glad happy love hope maybe perhaps however although though since unless whether without within like plus yet still
    even never always often sometimes already instead meanwhile anyway first second third next last every another many
    much several either neither one two three everyone everybody everything someone somebody something anyone anybody
    anything nobody nothing none people life time today tomorrow tonight yesterday morning evening night let may might
    must shall add ask avoid book bring build buy call change check choose configure consider contact create delete
    deploy email enable find fix follow get give go help install invite join keep learn look make meet move need note
    open pay ping prefer put read remember remind remove restart review run say see send set show start stop switch
    take tell test think try update upgrade use visit want watch write todo tip step example warning error important
    aw aww yo yay ugh oops woohoo anytime using asked moved tried added fixed used loved liked
    user assistant system redacted pm mr mrs ms dr prof
    monday tuesday wednesday thursday friday saturday sunday mondays tuesdays wednesdays thursdays fridays saturdays
    sundays tues thurs fri january february march april june july august september october november december
    """.split(),
    BASE_FORMS,
)
# Code writes these in capitals. The Group in "Acme Group" is still part of a name.
_KEYWORDS = frozenset(
    """
    SELECT INSERT VALUES ALTER DROP TRUNCATE TABLE INDEX VIEW COLUMN DATABASE SCHEMA JOIN LEFT RIGHT INNER OUTER FULL
    CROSS GROUP ORDER LIMIT OFFSET ASC DESC DISTINCT UNION EXCEPT EXISTS CASE ELSE END NULL TRUE FALSE NONE COUNT SUM
    AVG MIN MAX COALESCE CAST PARTITION ROW_NUMBER RANK ROWS PRIMARY FOREIGN KEY UNIQUE REFERENCES CONSTRAINT DEFAULT
    CASCADE CONFLICT RETURNING COMMIT ROLLBACK TRANSACTION LOCK LOCKED SKIP GRANT EXPLAIN ANALYZE VACUUM CONCURRENTLY
    BEGIN REVOKE REPLACE TRIGGER FUNCTION RETURNS DECLARE RECURSIVE LATERAL USING FETCH SERIAL SMALLINT CHAR BLOB
    EXTENSION LISTEN NOTIFY ILIKE INTERVAL DATE TIMESTAMP INT INTEGER BIGINT NUMERIC DECIMAL FLOAT TEXT
    VARCHAR BOOLEAN POST PATCH HEAD OPTIONS FIXME DEBUG INFO WARN FATAL FAIL FAILED PASS PASSED
    """.split()
)
_ALSO_NAMES = frozenset({"Will", "Drew", "IT", "US", "WHO"})
_ARTICLES = ("a", "an")

_WORD = r"\w+(?:[-.&'’]\w+)*(?:\+\+|#)?"
_WORDS = re.compile(_WORD)
_CAPITAL = "[" + "".join(filter(str.isupper, map(chr, [*range(0x590), *range(0x1E00, 0x2000)]))) + "]"
_CAPITALISED = rf"(?:[a-z](?=[A-Z]))?(?={_CAPITAL}){_WORD}"
_RUN = re.compile(rf"(?<![\w./\\@#=-]){_CAPITALISED}(?: (?:(?:van|von|de|da|der) )?{_CAPITALISED})*")
_EXTENSIONS = """
    py pyi ipynb js jsx mjs ts tsx vue rs go java kt swift rb php cs cpp hpp sh sql html css scss md rst txt csv json
    jsonl yaml yml toml xml ini cfg conf lock log tf proto pdf docx xlsx pptx png jpg svg
"""
_PART = r"\.?\w[\w-]*(?:\.[\w-]+)*"
_PATH = re.compile(
    rf"""(?<![\w./\\@:~<-])(?:
        (?:~|\.\.?)(?:/{_PART})+                                # ~/.bashrc
        | (?:[A-Za-z]:\\|/){_PART}(?:[/\\]{_PART})+             # /etc/hosts, but not /help
        | (?!\w+(?:\.\w+)+/)(?:{_PART}(?:/|\\(?!_)))+           # no example.org/index.html
          (?![A-Z]\w*\.js\b){_PART}\.[a-z][a-z\d]*              # billing/tax.py, but not React/Next.js
        | (?![A-Z]\w*\.js\b){_PART}\.(?:{"|".join(_EXTENSIONS.split())})
    )(?![\w(@]|[./]\w)""",
    re.VERBOSE,
)
_MAY_BE_A_PATH = re.compile(r"[./\\]\w\S*")
_CLITIC = re.compile(r"['’](?:s|m|d|ll|re|ve)\b")
_TITLE = re.compile(r"\b(?:Mr|Mrs|Ms|Dr|Prof)\. $")
_NOT_A_NAME = re.compile(r"\w{4}(?:ed|ing)$|\w{5}ly$")
_ACTS = re.compile(
    r"['’]s (?:wife|husband|partner|mother|father|sister|brother|son|daughter|friend|boss|team|birthday|email)\b"
    r"| (?:works|worked|lives|lived|said|says|moved|joined|met|likes|loves|prefers|owns|leads"
    r"|manages|wrote|told|asked|thinks|wants|knows|married|visited|bought|chose|decided|founded|is (?:my|our)|and I)\b"
)


def key_of(name: str) -> str:
    """What all the ways to write a name have in common."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def names_in(text: str) -> Iterator[str]:
    """What must be a name or a file's path. A capital that only opens a sentence proves nothing."""
    end = 0
    for path in _paths_in(text):
        yield from _capitalised(text[end : path.start()])
        if len(path[0]) <= _LONGEST_PATH and path[0].lower() != path[0].upper():
            yield path[0]
        end = path.end()
    yield from _capitalised(text[end:])


def _paths_in(text: str) -> Iterator[re.Match[str]]:
    """The whole pattern is slow, so it is tried only on words with a dot or a slash inside."""
    end = 0
    for hint in _MAY_BE_A_PATH.finditer(text):
        yield from _PATH.finditer(text, max(end, text.rfind(" ", end, hint.start())), end := hint.end())


def _capitalised(text: str) -> Iterator[str]:
    shouted = text.isupper() and " " in text
    for run in () if shouted else _RUN.finditer(text):
        written = run[0]
        if " " not in written and _is_ordinary(written):
            continue
        opens = _opens_sentence(text, run.start())
        for position, words in _stretches(written.split(" "), opens):
            name = " ".join(words)
            if len(words) > _MOST_WORDS or not 1 < len(name) <= _MOST_CHARACTERS:
                continue
            doubtful = opens and position == 0 and len(words) == 1 and name[1:].replace("-", "").islower()
            if not doubtful or _ACTS.match(text, run.start() + len(name)):
                yield name


def _is_ordinary(word: str) -> bool:
    return word in _KEYWORDS or (word.lower().replace("’", "'") in _ORDINARY and word not in _ALSO_NAMES)


def _opens_sentence(text: str, start: int) -> bool:
    before = text[max(0, start - 8) : start]
    last = before.rstrip(" ")[-1:]
    if last.isalnum() or last in (",", "&"):
        return False
    return not _TITLE.search(before)


def _stretches(words: list[str], opens: bool) -> Iterator[tuple[int, list[str]]]:
    """The parts of a run of capitalised words that lie between its ordinary words and possessives."""
    stretch: list[str] = []
    start = 0
    for position, word in enumerate(words):
        bare = word if word.isalnum() else _CLITIC.sub("", word)
        leads = opens and position == 0 and (bare == "Will" or _NOT_A_NAME.search(bare))
        if not (ordinary := leads or _is_ordinary(bare)):
            stretch.append(bare)
        if ordinary or bare != word:
            yield start, stretch
            stretch, start = [], position + 1
    yield start, stretch


class KnownNames:
    """Finds names that are known already, however they are capitalised."""

    def __init__(self) -> None:
        self._keys: dict[tuple[str, ...], list[str]] = {}
        self._lengths: dict[str, set[int]] = {}

    def add(self, key: str) -> bool:
        """Say whether the name is new, and can be told from an ordinary word."""
        words = tuple(_words(key))
        if not words or key in _ORDINARY or key in self._keys.get(words, ()):
            return False
        self._keys.setdefault(words, []).append(key)
        self._lengths.setdefault(words[0], set()).add(len(words))
        return True

    def find(self, text: str) -> set[str]:
        words = _words(key_of(text))
        found: set[str] = set()
        for start in [position for position, word in enumerate(words) if word in self._lengths]:
            for length in self._lengths[words[start]]:
                keys = self._keys.get(tuple(words[start : start + length]))
                # "An apple" is not Apple.
                if keys and (length > 1 or not start or words[start - 1] not in _ARTICLES):
                    found.update(keys)
        return found


def _words(folded: str) -> list[str]:
    return _WORDS.findall(_CLITIC.sub("", folded))
