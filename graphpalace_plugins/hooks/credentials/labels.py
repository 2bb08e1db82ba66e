"""Credentials that are known by a label: the name that they are given in code or settings, or a word in a sentence."""

import re
from enum import Enum, auto

from graphpalace_plugins.hooks.credentials.scanning import Rule, line_before
from graphpalace_plugins.hooks.credentials.values import (
    is_expression,
    is_name,
    is_stand_in,
    looks_chosen,
    looks_random,
    words,
)


class _Holds(Enum):
    """What a label says of its value."""

    PASSWORD = auto()
    """It is a credential, even as an ordinary word."""
    TOKEN = auto()
    """It is one unless it is made of words, as a parser's token is."""
    PERHAPS = auto()
    """It is one if it looks random."""
    NOTHING = auto()


_TRANSLATIONS = (
    *"passwort kennwort contraseña contrasena senha wachtwoord lösenord passord adgangskode salasana".split(),
    *"hasło heslo jelszó şifre parola пароль 密码 密碼 パスワード 비밀번호".split(),
    "mot de passe",
)
_LABELS = ("pass", "pw", "psk", "secret", "token", "key", "auth", "credential", "sig", "sessionid", *_TRANSLATIONS)
_PASSWORD = re.compile(
    r"(?:pass ?(?:word|wd|phrase|code)|pwd|\w (?:pass|pw)|pgpass|sshpass|\bpsk|secret|secret key base"
    r"|(?:api|access|secret|private|account|signing|encryption|master|license|subscription|auth) ?key"
    r"|(?:auth|access|api|refresh|bearer|bot|session|private|secret) ?token)(?: \d+| prod| dev| value)?$"
)
_PERHAPS = re.compile(r"\b(?:password|secret|apikey|token|key|auth|authorization|credentials?|sig|pass|pw)\b|sessionid")
_NOT_SECRET = re.compile(
    r"\b(?:(?:public|pub|publishable|site|cache|primary|foreign|sort|partition|idempotency|object|row|routing|hash|host"
    r"|recv|dedup|project|issue|s 3|gpg|ssh|storage|lock|message) key"
    r"|(?:eos|bos|pad|unk|sep|cls|mask|next|page|continuation"
    r"|sync|start|end|stop|cancel|cancellation|pagination|last|prev|special) token"
    r"|(?:first|second|render|by|debug|boarding) pass|public key token"
    r"|id|ids|name|file|path|dir|url|uri|hash|digest|sha \d+|fingerprint|type|arn|ref|address|version|prefix)$"
)
_LABEL_WORD = re.compile(r"(?i)pass(?:word|wd|phrase|wort)|secret|token|key|cred|auth|(?:\b|_)(?:pass|pwd?)(?:\b|_)")
_PLAIN_WORDS = frozenset("api access client refresh private user db new old current confirm reset hashed id".split())
_TYPE = re.compile(r"[\w.]*(?:Str|String|Bytes|Field|Types?|Key|Input|Text|Schema|Config|Value|Buffer|Data|Callable)")

_QUOTED = r"""(?P<quote>\\?["'`])(?P<secret>(?:(?!(?P=quote))[^\n]){3,2048}+)(?P=quote)"""
_VALUE_END = r"""[;&,][\w ]{1,30}=|[;,)}\]"'`]{1,9}[:.]?(?:\s|$)|["'`][,;)<]|\\n"""
_BARE = rf"""(?P<secret>(?![=>:"'`])(?:(?!{_VALUE_END})\S){{3,2048}}+)"""
_NAME_END = rf"(?P<end>(?i:{'|'.join(_TRANSLATIONS)})|[\w-]{{2,40}}+)"
_TEXT_TYPE = r"(?:&(?:'static )?)?(?:[Ss]tr(?:ing)?|SecretStr|Final(?:\[str\])?|Optional\[str\]|str \| None)"
_ANNOTATION = rf"(?:(?:: ?| ){_TEXT_TYPE}(?= ?=))?"
_GETS = rf"""(?:\\?["'`]\]?)?{_ANNOTATION}(?P<sign>[ \t]{{0,20}}(?::=|=>|\?=|[:=])[ \t]{{0,20}})"""
_WRAPPER = r"(?:(?:SecretStr|Secret|String::from|\[\]byte)\(|[br](?=[\"']))?"
_NEXT_VALUE = r"\r?\n[ \t]{0,40}value: "
# A name that is itself a string, with its value after it: in a call, an XML attribute or a Kubernetes variable.
_BESIDE = (
    r"""(?:["'], ?|\(|(?:["']\))? (?:or|\|\||\?\?) """
    rf"""|["'] value=|["']?{_NEXT_VALUE}|["'], ?["']value["']: ?)"""
)

_IS = (
    r"(?i:(?: (?:for|to|of|on|in|at|für|vom|von|zum|du|de|del|do|da|para|pour|per|voor|от|для)\b[^\n.:]{1,40}?"
    r"| [\w-]{2,12}(?= (?:est|è|é) ))?\*{0,2}"
    r"(?:(?: (?:is|are|was|ist|lautet|est|es|è|é|är|er|on|to|je|это|[—-])|'s)(?: (?:now|still|just|jetzt))?:? "
    r"| (?:(?:was |is |has been )?(?:set|changed|reset)) to | ?:\*{0,2} {0,3}| = "
    r"| ?(?:[是为為は：]|[는은] )[:：]? ?)\*{0,2})"
)
_UNSPACED = "\u3000-\u9fff\uac00-\ud7af\uff00-\uffef"  # scripts in which the next word follows with no space
_SAID = rf"""(?P<secret>(?![=<{{\["'`(])[^\s{_UNSPACED}]{{3,512}}(?<![.,;:?)*"'`\]]))"""
_A_PASSWORD = rf"(?i:pass(?:word|wd|phrase|code)|\bpwd?\b|{'|'.join(_TRANSLATIONS)})"
_A_KEY = r"(?i:(?:secret|token|key|credential)s?\b)"
_PASSWORD_WORDS = ("pass", "pw", *_TRANSLATIONS)
_KEY_WORDS = ("secret", "token", "key", "credential")


def _name(match: re.Match[str]) -> tuple[str, str]:
    """What stands before the label's name on its line, and the whole name."""
    line = line_before(match)
    before = line.rstrip("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.")
    return before, line[len(before) :] + match["end"]


def _holds(name: str) -> _Holds:
    if name.lower().endswith(_TRANSLATIONS):
        return _Holds.PASSWORD
    said = " ".join(words(name))
    if _NOT_SECRET.search(said):
        return _Holds.NOTHING
    if _PASSWORD.search(said):
        return _Holds.PASSWORD
    if said.endswith("token") or said in ("pass", "pw"):
        return _Holds.TOKEN
    return _Holds.PERHAPS if _PERHAPS.search(said) else _Holds.NOTHING


def _is_key(value: str) -> bool:
    return looks_random(value) and " " not in value and not re.search(r"[(){}\\]|\.[a-z]{2,4}$", value)


def _is_quoted_credential(match: re.Match[str]) -> bool:
    value, holds = match["secret"], _holds(_name(match)[1])
    # In "Password: " + name + "\n", the quote after the label ends a string.
    is_between_strings = re.match(r"\s|[,)\]}:;][\s)]|[,)\]}+][\w.]*[+,(]?$", value) and not _is_key(value)
    if holds is _Holds.NOTHING or is_stand_in(value) or is_between_strings or value.lower() in _TRANSLATIONS:
        return False
    if holds is _Holds.PASSWORD:
        return not _only_names_one(value)
    return _is_key(value) or (holds is _Holds.TOKEN and _is_mixed(value))


def _speaks_of_a_label(value: str) -> bool:
    """Whether it is a variable's name, a header's name or a message, such as "Enter your password"."""
    is_wording = " " in value or is_name(value) or value.lower().startswith("x-")
    return is_wording and any(_LABEL_WORD.fullmatch(word) for word in [*words(value), *value.split()])


def _only_names_one(value: str) -> bool:
    """Text that is known to be no variable may still be a password, such as "SuperSecret"."""
    is_plain = all(word in _PLAIN_WORDS or _LABEL_WORD.fullmatch(word) for word in words(value)) and value[-1] != "!"
    return _speaks_of_a_label(value) and (is_plain or value.isupper() or " " in value or "-" in value)


def _is_mixed(value: str) -> bool:
    return bool(re.search(r"\d", value) and re.fullmatch(r"\w[\w!@#$%+/=.:~-]{5,}", value)) and looks_chosen(value)


def _is_bare_credential(match: re.Match[str]) -> bool:
    (before, name), value = _name(match), match["secret"]
    holds = _holds(name)
    if (
        holds is _Holds.NOTHING
        or is_stand_in(value)
        or is_expression(value)
        or re.match(r"""[(\[]|\w{1,2}["']""", value)
    ):
        return False
    if _TYPE.fullmatch(value) and not looks_random(value):
        return False
    if holds is _Holds.PERHAPS:
        return _is_key(value)
    if is_name(value) or re.fullmatch(r"[A-Za-z/'-]+[.!?:]*|[^\W\d_]+\W?", value):
        is_setting = holds is _Holds.PASSWORD or name.isupper()
        return looks_random(value) or (is_setting and _is_a_word_given(match, before, name))
    if match["sign"] == "=" and holds is _Holds.PASSWORD:
        return True
    return _is_key(value) or (looks_chosen(value) if holds is _Holds.PASSWORD else _is_mixed(value))


def _is_a_word_given(match: re.Match[str], before: str, name: str) -> bool:
    """Whether a value that could be a variable, a type or a sentence's first word is, by its place, none of them."""
    value, sign = match["secret"], match["sign"]
    after = match.string[match.end() : match.end() + 40].partition("\n")[0]
    if words(value) == words(name) or (value.isupper() and "_" in value):
        return False
    if sign == "=":
        if name.startswith("--") or before.endswith((";", "?", "&")):
            return not _speaks_of_a_label(value)
        return not after.startswith((",", ")")) and (name.isupper() or not _speaks_of_a_label(value))
    is_whole_line = re.fullmatch(r"[\s-]*", before) and re.fullmatch(r"\s*(?:#.*)?", after)
    is_label = _only_names_one(value) if name.isupper() else _speaks_of_a_label(value)
    if not is_whole_line or is_label or "_" in value or value.endswith((".", ":")):
        return False
    is_password = name.isupper() or "pass" in name.lower() or name.lower().endswith(_TRANSLATIONS)
    is_assignment = "=" in sign and (bool(before) or name.startswith(("self.", "this.")))
    return (is_password or "-" in value) and not is_assignment


def _is_beside_its_name(match: re.Match[str]) -> bool:
    """Two strings may be only a list of names, so the value must not look like one."""
    value = match["secret"]
    return _is_quoted_credential(match) and (
        "value" in match[0] or _is_key(value) or (_is_mixed(value) and not is_name(value))
    )


def _is_defined(match: re.Match[str]) -> bool:
    return _name(match)[0].strip() in ("#define", "ENV", "setx", "setenv") and _is_quoted_credential(match)


def _is_near_key(match: re.Match[str]) -> bool:
    """With a label only nearby, it must be of both cases and digits, as hashes are not, and have no id's prefix."""
    value = match["secret"]
    return all(re.search(kind, value) for kind in ("[a-z]", "[A-Z]", r"\d")) and looks_random(value)


def _is_said_password(match: re.Match[str]) -> bool:
    value = match["secret"]
    is_variable = re.search(r"[:=] ?[a-z]+(?:[A-Z][a-z]+)+$", match[0]) or (
        is_name(value) and _speaks_of_a_label(value)
    )
    is_code = is_variable or is_expression(value) or _TYPE.fullmatch(value)
    return (
        looks_chosen(value)
        and not is_stand_in(value)
        and not is_code
        and not re.search(r"[(`]|\w=\w*$", value.rstrip("="))
    )


def _is_said_key(match: re.Match[str]) -> bool:
    """A secret, a token and a key are everyday things, so the value must look the part as well."""
    value, label = match["secret"], " ".join(words(line_before(match)[-30:] + re.split(r"\W", match[0])[0]))
    if _NOT_SECRET.search(label) or is_stand_in(value) or is_expression(value):
        return False
    return _is_key(value) or (
        " " in label and bool(_PASSWORD.search(label)) and _is_mixed(value) and _is_said_password(match)
    )


def _is_quoted_in_prose(match: re.Match[str]) -> bool:
    value = match["secret"]
    return value[0].isalnum() and not (is_stand_in(value) or is_expression(value) or _speaks_of_a_label(value))


RULES = [
    Rule("secret", _LABELS, rf"{_NAME_END}{_GETS}{_WRAPPER}{_QUOTED}", _is_quoted_credential),
    Rule("secret", _LABELS, rf"{_NAME_END}{_GETS}{_BARE}", _is_bare_credential),
    Rule("secret", _LABELS, rf"{_NAME_END}{_BESIDE}{_QUOTED}", _is_beside_its_name),
    Rule(
        "secret",
        _LABELS,
        rf"{_NAME_END}(?:(?P<tag>>)|{_NEXT_VALUE})(?P<secret>[^\s<>\"']{{3,512}}+)(?(tag)(?=</)|(?=\r?\n|$))",
        _is_quoted_credential,
    ),
    Rule("secret", _LABELS, rf"{_NAME_END}[ \t]{{1,20}}{_QUOTED}", _is_defined),
    Rule("secret", _PASSWORD_WORDS, rf"{_A_PASSWORD}{_IS}{_QUOTED}", _is_quoted_in_prose),
    Rule("secret", _PASSWORD_WORDS, rf"{_A_PASSWORD}(?:{_IS}| (?:to )?){_SAID}", _is_said_password),
    Rule(
        "secret",
        ["pin"],
        rf"\b(?:PIN|[Pp]in(?= code| is| number))(?: code| number)?{_IS}(?P<secret>\d{{4,8}})\b(?![.,-]\d)",
    ),
    Rule("secret", _KEY_WORDS, rf"""{_A_KEY}(?:{_IS}|:?\s{{1,3}})["'`]?{_SAID}""", _is_said_key),
    Rule(
        "secret",
        ["cred", "login"],
        rf"(?i:cred(?:ential)?s|login){_IS}[\w@.-]{{2,60}}(?: / |[/:]){_SAID}",
        _is_said_password,
    ),
    Rule(
        "secret",
        ["secret", "passw", "api", "jwt.", "credential"],
        r"""(?i:secret|password|api[ _-]?(?:key|token)|jwt\.|credential)[^\n]{0,60}?[\s"'`]"""
        r"""(?P<secret>[A-Za-z\d]{24,200}+)(?=[\s"'`,)]|\.?$|\.\s)""",
        _is_near_key,
    ),
]
