"""What a value looks like: a stand-in, a piece of code, a password or a random key."""

import re

_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_RUN = re.compile(r"[A-Za-z\d]+")
_KNOWN_WORD = re.compile(r"(?i)token|secret|password|private|(?:ed|x)25519|sha\d{3}|base64|oauth2")
_STAND_IN = re.compile(
    r"\$(?:[{(].*|[A-Z_][A-Z\d_]*|[a-z_][a-zA-Z_]*|\d|env:\w+)(?:[/:.].*)?|[#%]?\{.*|.*\$?\{[\w.]*\}.*|<.*|\[.*\]"
    r"|%\(.*|%[a-z](?:\W.*)?|%\w+%|@\w+@|__\w+__|\\\w+|[\W_]+|.*\[(?:REDACTED|\^).*|.*(?:\.\.\.|…|\*\*\*|•••).*"
    r"|(?:op|vault|arn|file|env):.*"
    r"|(?i:x+|.*xxxxx.*|(?:.*[\W_])?(?:your|placeholder|redacted|dummy|insert|replace|paste)(?:[\W_].*|me)?"
    r"|your[a-z]+|.*[\W_]here|change[_-]?me|todo|tbd|n/a|not[ _-](?:set|needed|used|required)"
    r"|(?:my|test|fake|mock|example|sample|some)(?:[_-](?:api|access|client|auth))?[_-](?:key|token|secret))",
    re.DOTALL,
)
_RESERVED = frozenset(
    """none null nil undefined true false yes off empty unset unused required optional hidden masked default auto
    str string bytes int integer number bool boolean any object text varchar char unknown value data self this new await
    async lambda not function include omit inherit always never enabled disabled ignore prompt input missing invalid
    incorrect wrong expired correct valid changed reset same described ollama""".split()
)
_PLACE = re.compile(
    r"(?:~|\.{1,2}|[A-Za-z]:)?[/\\][\w.@ -]*(?:[/\\]+[\w.@ -]*)*|[a-z+]+://.*|[\w./-]+\.(?:pem|key|json|txt|p12)"
)
_NAME = re.compile(r"[*&@:!]{0,2}(?:[A-Za-z_]+\d?|[a-z_][a-z\d]*(?:_[a-z\d]*)+|[A-Z][A-Z\d]*(?:_[A-Z\d]+)+)[?!]?")
_EXPRESSION = re.compile(r"[*&(\[!]{0,2}[A-Za-z_]\w*(?:(?:\??\.|::|->)[A-Za-z_]\w*)*(?:!?[(\[]|<[A-Za-z]+[>,]|<str).*")
_ATTRIBUTE = re.compile(r"[*&$]?(?:[a-z_]\w*|[A-Z][A-Za-z_]*)(?:(?:\??\.|::|->)(?:[A-Za-z_]+\d?|\w*_\w*))+!?")
_JARGON = re.compile(
    r"(?i:(?:\d+(?:[-+]\d*)?-?[a-z]*|(?:sha|md|aes|rsa|utf|base|argon|pbkdf|oauth|ed|hs|rs|wpa|x\.?|v)-?[\d.]+[a-z]{0,2}"
    r"|1password)(?:-[a-z]+)*|[\d.,:/-]+)"
)


def is_stand_in(value: str) -> bool:
    """Whether it only marks where a credential would go, or says where one is kept."""
    if value.lower().rstrip("?") in _RESERVED or _STAND_IN.fullmatch(value):
        return True
    return bool(_PLACE.fullmatch(value)) and ("://" in value or "." in value or not looks_random(value))


def is_expression(value: str) -> bool:
    """Whether it is a call, a subscript or an attribute."""
    if _EXPRESSION.fullmatch(value):
        return bool(_NAME.fullmatch(callee := re.split(r"[(\[<]", value.lstrip("(["))[0])) or not looks_random(callee)
    return bool(_ATTRIBUTE.fullmatch(value)) and not looks_random(value)


def is_name(value: str) -> bool:
    """Whether it may be a word, a variable or a type."""
    return bool(_NAME.fullmatch(value)) and not looks_random(value)


def looks_chosen(value: str) -> bool:
    """Whether a digit, a symbol or a capital inside it tells it from an ordinary word."""
    if value.isdigit():
        return len(value) > 3
    is_marked = re.search(r"\d|[^\W_][@#$%^&*+=!~?]|[a-z]-?[A-Z]", value.rstrip("!?"))
    return (
        len(value) > 4
        and bool(is_marked)
        and not (_JARGON.fullmatch(value) and not re.fullmatch(r"\d+[a-z]{4,}", value))
    )


def looks_random(value: str) -> bool:
    """Whether it is long, and changes between digits, capitals and small letters more often than names do."""
    value = _KNOWN_WORD.sub(" ", value)
    runs = _RUN.findall(value)
    size, pieces = sum(map(len, runs)), len(_PIECE.findall(value))
    if size < 12:
        return False
    mean, changes = size / max(pieces, 1), pieces - len(runs)
    is_long = any(len(run) >= 24 and (mean < 3.5 or run.islower() or run.isupper()) for run in runs)
    return is_long or len(re.findall(r"\d[A-Za-z]", value)) > size / 25 + 1 or (mean < 2.8 and changes > 4)


def words(name: str) -> list[str]:
    """The words of a name in any style of case."""
    return [piece.lower() for piece in _PIECE.findall(name)]
