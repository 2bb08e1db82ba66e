"""Credentials that are known by their place in an address, a header, a command or a statement."""

import re

from graphpalace_plugins.hooks.credentials.scanning import Rule, line_before
from graphpalace_plugins.hooks.credentials.values import is_name, is_stand_in, looks_chosen, looks_random

_ARGUMENT = r"""(?P<quote>["'])?(?P<secret>(?(quote)[^\n"']{3,256}|[^\s"'`-][^\s"'`]{2,256}))"""
_QUOTED = r"""(?P<quote>["'])(?P<secret>[^\n"']{3,256})(?P=quote)"""
_SAME_COMMAND = r"(?:[^\n|;&]|(?<=\\)\n){0,300}?"
# The option by which each command takes a password.
_OPTIONS = {
    "mysql mysqldump mysqladmin mariadb 7z": "-p",
    "sshpass": "(?<=sshpass )-p ?",
    "mongo mongosh mongodump mongorestore": "-p ",
    "docker podman helm az oc": r"login\b[^\n|;&]{0,100}? -p ",
    "redis-cli": "-a ",
    "sqlcmd bcp mosquitto_pub mosquitto_sub zip unzip": "-P ",
    "ldapsearch ldapadd ldapmodify": "-w ",
    "openssl": "-pass(?:in|out|word)? pass:",
    "keytool": "-(?:store|key)pass ",
}
# Commands that store a secret, with what stands before its value.
_STORES = {
    "secret": rf"secrets? (?:set|create|put|update|add)\b{_SAME_COMMAND} (?:--(?:body|value)[ =]|-[bv] )",
    "secretsmanager": rf"secretsmanager {_SAME_COMMAND} --secret-string[ =]",
    "put-parameter": rf"put-parameter\b{_SAME_COMMAND} --value[ =]",
    "secrets set": r"(?:(?<=user-)|(?<=doppler ))secrets set [^\s=-][^\s=]{0,100} ",
    "vault login": r"vault login (?=\S{0,80}\d)(?!\S{1,80}=)",
    "config set": r"config set (?:--secret \S{1,100} |[^\s-]\S{0,100} (?=\S{1,256} --secret\b))",
}
_STORES_PAIRS = re.compile(rf"\b(?:vault (?:kv (?:put|patch)|write)|secrets? set|create secret) {_SAME_COMMAND}\Z")
_NO_PAIR = re.compile(r"(?<!\S)(?:-[\w-]+|--from-(?:env-)?file[ =]\S*)\Z")
_STORED = r"""(?P<quote>["'])?(?P<secret>(?(quote)(?:(?!(?P=quote)).){3,2048}|[^\s"'`@-][^\s"'`]{2,2048}))"""
_SECRET_OPTION = "pass(?:word|phrase)?|token|secret|(?:api|access|secret|auth)-?key"
_WORDS_FOR_IT = frozenset("password passwd pass pwd pw secret token".split())


def _is_given(match: re.Match[str]) -> bool:
    return not is_stand_in(match["secret"]) and match["secret"].lower() not in _WORDS_FOR_IT


def _is_random(match: re.Match[str]) -> bool:
    return looks_random(match["secret"]) and _is_given(match)


def _is_no_word(match: re.Match[str]) -> bool:
    value = match["secret"]
    return _is_given(match) and (looks_random(value) or (looks_chosen(value) and "_" not in value))


def _is_in_cookie(match: re.Match[str]) -> bool:
    line = match.string[max(0, match.start() - 500) : match.start()].rpartition("\n")[2]
    return ("cookie" in line.lower() or match[0].lower().startswith(("sessid", "sessionid"))) and _is_random(match)


def _is_flag_value(match: re.Match[str]) -> bool:
    """In a manual, an ordinary word follows the option."""
    value, is_password = match["secret"], "pass" in match["option"]
    is_in_command = re.search(r" --?[a-z][\w-]*[ =](?!and |or )", line_before(match)) and not value.isupper()
    return _is_given(match) and (
        _is_no_word(match) or (is_password and bool(match["quote"] or (is_in_command and is_name(value))))
    )


def _is_in_statement(match: re.Match[str]) -> bool:
    is_sql = match[0].startswith("PASSWORD") or re.search(r"(?i)\b(?:user|role|with) ", line_before(match))
    return bool(is_sql) and _is_given(match) and match["secret"][0].isalnum()  # not the quote that ends a string


def _is_sql_of_a_user(match: re.Match[str]) -> bool:
    return _is_given(match) and bool(
        match[0][0:10].isupper() or re.search(r"(?i)\b(?:user|grant) ", line_before(match))
    )


def _is_stored(match: re.Match[str]) -> bool:
    return match["secret"].startswith('{"') or _is_given(match)  # JSON is no template


def _is_stored_pair(match: re.Match[str]) -> bool:
    """In a store of secrets, a value is one whatever its name."""
    before = match.string[max(0, match.start() - 320) : match.start()]
    if "vault " not in before and " secret" not in before:
        return False
    return bool(_STORES_PAIRS.search(before)) and not _NO_PAIR.search(before) and _is_given(match)


def _command(names: list[str], option: str) -> Rule:
    return Rule("password", names, rf"\b(?:{'|'.join(names)})(?=\s){_SAME_COMMAND} {option}{_ARGUMENT}", _is_given)


RULES = [
    Rule(
        "password",
        ["://"],
        r"""://[^\s:/@]{0,256}:(?!\d{1,5}[/?#,])(?P<secret>[^\s"]{1,256}?)@(?![^\s@,;"]{0,256}@)""",
        _is_given,
    ),
    Rule("password", [":thin:"], r":thin:\w{1,100}/(?P<secret>[^\s@]{3,100})@", _is_given),  # Oracle
    Rule("password", [":"], r"(?<=\w):(?P<secret>[^\s:]{3,100})@tcp\(", _is_given),  # Go's MySQL driver
    Rule("password", [":5432:"], r":5432:[\w*-]{1,64}:[\w*-]{1,64}:(?P<secret>\S{3,256})", _is_given),  # .pgpass
    Rule(
        "password",
        ["htpasswd -"],
        rf"htpasswd -[A-Za-z]{{0,4}}b[A-Za-z]{{0,4}} (?:\S{{1,100}} ){{1,2}}{_ARGUMENT}",
        _is_given,
    ),
    Rule("password", ["neo4j/"], r"(?<=AUTH[=:]|UTH: )neo4j/(?P<secret>\S{3,256})", _is_given),
    Rule("token", ["signature=", "appid="], r"(?<=[?&-])(?i:signature|appid)=(?P<secret>[\w%~+/-]{20,})", _is_random),
    Rule(
        "password",
        ["echo "],
        rf"""\becho (?:-n )?{_ARGUMENT}["']? \|{_SAME_COMMAND}(?:--password-stdin|sudo -S)""",
        _is_given,
    ),
    Rule("token", ["://"], r"(?<!ssh)://(?P<secret>[\w-]{20,256})(?::(?:x-oauth-basic)?)?@", _is_random),
    Rule(
        "token",
        ["authorization"],
        r"""(?i:authorization["'\]]{0,2}\s{0,3}[:=,]\s{0,3}["']?(?:bearer|basic|token|bot|api-?key|key|ssws) )"""
        r"(?P<secret>[\w.~+/=:|-]{8,})",
        _is_no_word,
    ),
    Rule("token", ["bearer "], r"(?i:\bbearer )(?P<secret>[\w.~+/=%|-]{15,}[\w=])", _is_random),
    Rule(
        "token",
        ["sess", "sid", "auth", "remember", "csrf", "xsrf", "jwt", "login"],
        r"[\w.-]{3,40}=(?P<secret>[\w.%+/=:|-]{12,4096})",
        _is_in_cookie,
    ),
    Rule(
        "password",
        ["curl"],
        rf"""\bcurl\b{_SAME_COMMAND} (?:-u|--user) ?["']?[^\s:]{{0,100}}:(?P<secret>[^\s"']+)""",
        _is_given,
    ),
    Rule(
        "api key",
        ["curl"],
        rf"""\bcurl\b{_SAME_COMMAND} (?:-u|--user) ?["']?(?P<secret>[\w-]{{16,256}}):["']?\s""",
        _is_random,
    ),
    *(_command(names.split(), option) for names, option in _OPTIONS.items()),
    *(Rule("secret", [keyword], start + _STORED, _is_stored) for keyword, start in _STORES.items()),
    Rule("secret", ["="], rf"(?<=\w)={_STORED}", _is_stored_pair),
    Rule(
        "secret",
        ["--"],
        rf"--(?P<option>[a-z-]{{0,30}}(?:{_SECRET_OPTION})) {_ARGUMENT}",
        _is_flag_value,
    ),
    Rule(
        "password",
        ["identified "],
        rf"(?i:identified (?:with \w{{1,40}} )?by (?:password )?){_QUOTED}",
        _is_sql_of_a_user,
    ),
    Rule(
        "password",
        ["password"],
        rf"(?i:\bpassword) {_QUOTED}",
        _is_in_statement,
    ),
    Rule(
        "password",
        ["machine "],
        rf"\bmachine \S{{1,100}}\s{{1,20}}login \S{{1,100}}\s{{1,20}}password {_ARGUMENT}",
        _is_given,
    ),
    Rule("password", ["requirepass ", "masterauth "], rf"(?m:^|(?<=--))\w+ {_ARGUMENT}", _is_given),
    Rule("password", ["convertto-securestring"], rf"(?i:convertto-securestring (?:-string )?){_QUOTED}", _is_given),
    Rule(
        "password",
        ["auth", ".login(", "credential(", "wifi.begin(", "getconnection("],
        rf"""(?i:(?:auth(?: ?= ?)?|\.login|credential|wifi\.begin)\(|getconnection\([^\n,]{{1,200}}, ?)"""
        rf"""["'][^\n"']{{1,100}}["'], ?{_QUOTED}""",
        _is_given,
    ),
]
