"""The first release's rules. What they made of a text is how palaces know it, so they must never change.

They redact nothing that is stored now. They only recognise what was stored, deleted or kept out under them.
"""

import re

from graphpalace_plugins.hooks.credentials.scanning import Rule, line_before

_PASSWORD = r"pass(?:word|wd|phrase|code)|(?:api|access|secret|private|account|signing)[ _-]?key"
_IN_CODE = rf"(?i:{_PASSWORD}|pwd|[_-]pass|secret|(?<!os_)(?<!pad_)(?<!unk_)(?<!sep_)(?<!next_)token)"
_IN_PROSE = rf"(?i:{_PASSWORD}|[_-]secret|client secret|(?:auth|access|api|refresh|bearer)[ _-]?token)"
# What comes between the name and the value: ": ", ":** ", " = ", or " for the wifi is ".
_IS = r"(?i:(?: (?:for|to|of|on) [^\n.]{1,40}?)?\*{0,2}(?: (?:is|was)(?: now)?:? |:\*{0,2} {0,3}| = )\*{0,2})"
_NOT_CODE = r"""(?![\w.]{1,80}[(\[]|None\b|https?:|[=$<{\["'`])"""
_QUOTED = r"""(?P<quote>["'`])(?P<secret>(?:(?!(?P=quote))[^\n]){3,512})(?P=quote)"""

_LABELS = """pass pwd secret token _pass -pass _secret -secret client api access private account signing auth refresh
    bearer""".split()
_PREFIXES = """sk- sk_ rk_ whsec_ ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- xox xapp- akia asia aiza ya29. hf_ npm_
    gsk_ r8_ pypi- lsv2_ sg.""".split()

RULES = [
    Rule(
        "private key",
        ["-----begin"],
        r"(?P<secret>-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----"
        r"(?:(?s:(?!-----BEGIN).){0,20000}?-----END [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----|(?:\s+[\w+/=]{16,})*))",
    ),
    Rule(
        "password", ["://"], r"""://[^\s:/@]{0,256}:(?!\d{1,5}[/?#,])(?P<secret>[^\s"]{1,256}?)@(?![^\s@,;"]{0,256}@)"""
    ),
    Rule(
        "api key",
        _PREFIXES,
        r"(?<![\w-])(?P<secret>sk-(?=[\w-]{0,200}[\dA-Z])[\w-]{20,}|[sr]k_(?:live|test)_\w{10,}|whsec_\w{20,}"
        r"|gh[pousr]_\w{20,}|github_pat_\w{20,}|glpat-[\w-]{16,}|xox[a-z]-[\w-]{10,}|xapp-\d[\w-]{10,}"
        r"|(?:AKIA|ASIA)[0-9A-Z]{16}\b|AIza[\w-]{30,}|ya29\.[\w-]{20,}|(?:hf|npm|gsk|r8)_[A-Za-z0-9]{30,}"
        r"|pypi-AgE[\w-]{30,}|lsv2_\w{30,}|SG\.[\w-]{16,}\.[\w-]{16,})",
    ),
    Rule("token", ["eyj"], r"(?<![\w-])(?P<secret>eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)"),
    Rule("token", ["hooks.slack"], r"hooks\.slack\.com/services/(?P<secret>[\w/]{20,})"),
    Rule(
        "token",
        ["authorization"],
        r"""(?i:authorization["']?\s{0,3}[:=]\s{0,3}["']?(?:bearer|basic|token) )(?P<secret>[\w.~+/=-]{8,})""",
    ),
    Rule("token", ["bearer "], r"(?i:\bbearer )(?P<secret>(?=[\w.~+/-]{0,200}\d)[\w.~+/=-]{16,})"),
    Rule("password", ["curl"], r"\bcurl\b[^\n]{0,300}? (?:-u|--user) ?[\"']?[^\s:]{1,100}:(?P<secret>[^\s\"']+)"),
    Rule("password", ["mysql"], r"\bmysql(?:dump|admin)?\b[^\n]{0,200}? -p(?P<secret>\S{3,})"),
    Rule("secret", _LABELS, rf"""{_IN_CODE}["']?[ \t]{{0,3}}[:=][ \t]{{0,3}}{_QUOTED}"""),
    Rule("secret", _LABELS, rf"{_IN_CODE}={_NOT_CODE}(?P<secret>(?:(?![;&,][\w ]{{1,30}}=|[;,)]+(?:\s|$))\S){{3,}})"),
    Rule("secret", _LABELS, rf"{_IN_PROSE}{_IS}{_QUOTED}"),
    # In prose a password is told from an ordinary word by a digit, a symbol or a capital inside it.
    Rule(
        "secret",
        _LABELS,
        rf"(?:{_IN_PROSE}{_IS}|(?i:\bpassword (?:to )?)){_NOT_CODE}"
        r"(?P<secret>(?=\S{0,80}(?:\d|\w[_@#$%^&*+=!]\w|[a-z]-?[A-Z]))\S{3,512}[^\s.,;:?)*])",
    ),
    # "Secret" and "token" are everyday words, so their value must look random as well.
    Rule(
        "secret",
        ["secret", "token"],
        rf"(?i:\b(?:secret|token)){_IS}{_NOT_CODE}"
        r"(?P<secret>(?=\S{0,80}[A-Za-z]\d)(?=\S{0,80}\d[A-Za-z])\S{7,512}[^\s.,;:?)*])",
    ),
    Rule(
        "password",
        ["pass"],
        r"(?i:(?:password|passwd|passphrase): {0,3})(?P<secret>[^\s$<{\[\"'`]\S{3,2000}+)(?m:\r?$)",
        lambda match: re.fullmatch(r"[ \t]{0,40}", line_before(match)),
    ),
]
