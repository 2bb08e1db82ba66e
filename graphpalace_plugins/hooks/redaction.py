"""The built-in redaction: take credentials out of captured text, and leave the rest as it was said."""

import re
from functools import partial

from graphpalace_plugins.hooks.events import Redaction
from graphpalace_plugins.hooks.specs import hookimpl

_PASSWORD = r"pass(?:word|wd|phrase|code)|(?:api|access|secret|private|account|signing)[ _-]?key"
_IN_CODE = rf"(?i:{_PASSWORD}|pwd|[_-]pass|secret|(?<!os_)(?<!pad_)(?<!unk_)(?<!sep_)(?<!next_)token)"
_IN_PROSE = rf"(?i:{_PASSWORD}|[_-]secret|client secret|(?:auth|access|api|refresh|bearer)[ _-]?token)"
# What comes between the name and the value: ": ", ":** ", " = ", or " for the wifi is ".
_IS = r"(?i:(?: (?:for|to|of|on) [^\n.]{1,40}?)?\*{0,2}(?: (?:is|was)(?: now)?:? |:\*{0,2} {0,3}| = )\*{0,2})"
_NOT_CODE = r"""(?![\w.]{1,80}[(\[]|None\b|https?:|[=$<{\["'`])"""
_QUOTED = r"""(?P<quote>["'`])(?P<secret>(?:(?!(?P=quote))[^\n]){3,512})(?P=quote)"""

# Each rule's `secret` group is what goes. Every repeat is bounded or anchored, so no text makes a rule slow.
_RULES = [
    (
        "private key",
        r"(?P<secret>-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----"
        r"(?:(?s:(?!-----BEGIN).){0,20000}?-----END [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----|(?:\s+[\w+/=]{16,})*))",
    ),
    ("password", r"""://[^\s:/@]{0,256}:(?!\d{1,5}[/?#,])(?P<secret>[^\s"]{1,256}?)@(?![^\s@,;"]{0,256}@)"""),
    (
        "api key",
        r"(?<![\w-])(?P<secret>sk-(?=[\w-]{0,200}[\dA-Z])[\w-]{20,}|[sr]k_(?:live|test)_\w{10,}|whsec_\w{20,}"
        r"|gh[pousr]_\w{20,}|github_pat_\w{20,}|glpat-[\w-]{16,}|xox[a-z]-[\w-]{10,}|xapp-\d[\w-]{10,}"
        r"|(?:AKIA|ASIA)[0-9A-Z]{16}\b|AIza[\w-]{30,}|ya29\.[\w-]{20,}|(?:hf|npm|gsk|r8)_[A-Za-z0-9]{30,}"
        r"|pypi-AgE[\w-]{30,}|lsv2_\w{30,}|SG\.[\w-]{16,}\.[\w-]{16,})",
    ),
    ("token", r"(?<![\w-])(?P<secret>eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)"),
    ("token", r"hooks\.slack\.com/services/(?P<secret>[\w/]{20,})"),
    ("token", r"""(?i:authorization["']?\s{0,3}[:=]\s{0,3}["']?(?:bearer|basic|token) )(?P<secret>[\w.~+/=-]{8,})"""),
    ("token", r"(?i:\bbearer )(?P<secret>(?=[\w.~+/-]{0,200}\d)[\w.~+/=-]{16,})"),
    ("password", r"\bcurl\b[^\n]{0,300}? (?:-u|--user) ?[\"']?[^\s:]{1,100}:(?P<secret>[^\s\"']+)"),
    ("password", r"\bmysql(?:dump|admin)?\b[^\n]{0,200}? -p(?P<secret>\S{3,})"),
    ("secret", rf"""{_IN_CODE}["']?[ \t]{{0,3}}[:=][ \t]{{0,3}}{_QUOTED}"""),
    ("secret", rf"{_IN_CODE}={_NOT_CODE}(?P<secret>(?:(?![;&,][\w ]{{1,30}}=|[;,)]+(?:\s|$))\S){{3,}})"),
    ("secret", rf"{_IN_PROSE}{_IS}{_QUOTED}"),
    # In prose a password is told from an ordinary word by a digit, a symbol or a capital inside it.
    (
        "secret",
        rf"(?:{_IN_PROSE}{_IS}|(?i:\bpassword (?:to )?)){_NOT_CODE}"
        r"(?P<secret>(?=\S{0,80}(?:\d|\w[_@#$%^&*+=!]\w|[a-z]-?[A-Z]))\S{3,512}[^\s.,;:?)*])",
    ),
    # "Secret" and "token" are everyday words, so their value must look random as well.
    (
        "secret",
        rf"(?i:\b(?:secret|token)){_IS}{_NOT_CODE}"
        r"(?P<secret>(?=\S{0,80}[A-Za-z]\d)(?=\S{0,80}\d[A-Za-z])\S{7,512}[^\s.,;:?)*])",
    ),
    ("password", r"(?im:^[ \t]{0,40}(?:password|passwd|passphrase): {0,3})(?P<secret>[^\s$<{\[\"'`]\S{3,})(?m:\r?$)"),
]
_PATTERNS = [(kind, re.compile(pattern)) for kind, pattern in _RULES]
_MARK = "[REDACTED"


@hookimpl(tryfirst=True)
def graphpalace_redact(event: Redaction) -> None:
    for kind, pattern in _PATTERNS:
        event.text = pattern.sub(partial(_without_secret, kind, event.found), event.text)


def _without_secret(kind: str, found: list[str], match: re.Match[str]) -> str:
    if match["secret"].startswith(_MARK):
        return match[0]
    found.append(kind)
    start, end = (offset - match.start() for offset in match.span("secret"))
    return f"{match[0][:start]}{_MARK} {kind}]{match[0][end:]}"
