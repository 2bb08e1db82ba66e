"""Credentials that are known by their own shape, whatever stands around them."""

import re

from graphpalace_plugins.hooks.credentials.scanning import Rule
from graphpalace_plugins.hooks.credentials.values import looks_random

# How services begin their keys, by the fewest characters that follow.
_PREFIXES = {
    10: "sk_live_ sk_test_ rk_live_ rk_test_ xoxb- xoxp- xoxa- xoxr- xoxs- xoxe- xoxc- xoxd- xoxe. xapp-",
    16: "glpat- gldt- glrt- glptt- glcbt- gloas- glsoat- glft- glagent- GR1348941 LTAI",
    20: """sk- ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ whsec_ ya29. GOCSPX- dckr_pat_ dckr_oat_ tvly- sq0atp- sq0csp-
        sb_secret_ tskey- hvs. hvb. ntn_ figd_ rnd_ napi_ signkey- fw_ ak- NRAK- NRII-""",
    30: """AIza hf_ api_org_ npm_ gsk_ r8_ xai- pplx- nvapi- csk- fc- pcsk_ jina_ pa- lsv2_ ls__ sk_ e2b_ tgp_v1_
        pypi-AgE SG. key- xkeysib- xsmtpsib- shpat_ shpca_ shppa_ shpss_ dop_v1_ doo_v1_ dor_v1_ dapi dp.pt. dp.st.
        dp.sa. sbp_ lin_api_ secret_ PMAK- pul- glc_ glsa_ sntrys_ sntryu_ squ_ sqp_ sqa_ re_ pscale_tkn_
        pscale_pw_ pscale_oauth_ rubygems_ CLOJARS_ ATATT3 ATCTT3 ATBB AKCp cmVmdGtu p8e- ops_eyJ AGE-SECRET-KEY-1 fo1_
        fm1r_ fm2_ nfp_ vcp_ HRKU- pat-na1- pat-eu1- CFPAT- bkua_ CCIPAT_ phx_ sgp_ pnu_ tfp_ dt0c01. shippo_live_
        EZAK duffel_live_ sha256~ bedrock-api-key- wandb_v1_ apify_api_ rpa_ AstraCS: 1//0""",
    80: "ABSK IQoJb3JpZ2lu FwoGZXIvYXdz FQoGZXIvYXdz EAA sl.",
}
_BEGIN, _END = (rf"-----{edge} [A-Z ]{{0,30}}PRIVATE KEY[A-Z ]{{0,10}}-----" for edge in ("BEGIN", "END"))
_MORE = r"(?:\.[\w-]{12,400}+|[+/][\w+/-]{0,400}+=){0,3}(?:=\w{8}\b|={0,2})"
_BREAK = r"(?:\s|\\[nr]){1,80}"
_WORDS = re.compile(r"(?:(?:[A-Z]?[a-z]{2,20}+)++|[A-Z]{1,14})\d{0,4}")
_ALONE = r"(?:(?<![\w+-])|(?<=\\n)|(?<=%20)|(?<=%3D))"


def _prefixed(prefixes: list[str], least: int) -> Rule:
    start = "|".join(map(re.escape, prefixes))
    # Only long keys are in base64. In others a slash is where the rest of a path begins.
    before, body = ("(?<!/)", r"[\w+/=-]") if least >= 80 else ("", r"[\w-]")
    rest = rf"(?P<body>(?=[\w.+/=-]{{{least}}}){body}{{1,4000}}+{_MORE})"
    return Rule("api key", map(str.lower, prefixes), rf"{_ALONE}{before}(?P<secret>(?:{start}){rest})", _is_key)


def _is_key(match: re.Match[str]) -> bool:
    """A branch or a variable may begin as a key does, but it goes on in words."""
    body = match["body"][:200]
    is_unbroken = any(len(run) > 11 and not _WORDS.fullmatch(run) for run in re.split("[_.-]", body))
    return (is_unbroken or looks_random(body)) and "xxxxxx" not in body.lower()


RULES = [
    Rule(
        "private key",
        ["-----begin"],
        rf"(?P<secret>{_BEGIN}(?:(?s:(?!-----BEGIN).){{0,20000}}?{_END}|(?:{_BREAK}[\w+/=]{{16,}})+))",
        lambda match: re.search(r"[A-Za-z\d+/]{16}", match[0]),  # code that only names the first and last lines stays
    ),
    Rule(
        "private key",
        ["ls0tls1crudjti"],
        r"(?P<secret>LS0tLS1CRUdJTi[\w+/]{0,20}?(?:UFJJVkFURS|BSSVZBVEU|QUklWQVRF)[\w+/=]+)",
    ),
    Rule(
        "private key",
        ["private-lines:"],
        r"Private-Lines: \d{1,3}\s{1,2}(?P<secret>[\w+/=]{16,}(?:\s{1,2}[\w+/=]{16,})*)",
    ),
    *(_prefixed(prefixes.split(), least) for least, prefixes in _PREFIXES.items()),
    Rule("api key", ["akia", "asia", "abia", "acca"], rf"{_ALONE}(?P<secret>(?:AKIA|ASIA|ABIA|ACCA)[\dA-Z]{{16}})\b"),
    Rule("token", ["eyj"], rf"{_ALONE}(?P<secret>eyJ[\w-]{{8,}}+\.[\w-]{{8,}}+\.[\w-]*(?:\.[\w-]{{8,}})*)"),
    Rule("api key", ["pat"], rf"{_ALONE}(?P<secret>pat\w{{14}}\.[\da-f]{{64}})"),  # Airtable
    Rule("api key", ["7q~", "8q~"], r"(?<=[\w~.-]{3})(?P<secret>\dQ~[\w~.-]{30,36}[\w~-])"),  # Microsoft Entra
    Rule("token", [":aa"], r"(?<=\d{8}):(?P<secret>AA[\w-]{30,})"),  # Telegram
    Rule("token", [".atlasv1."], r"\.atlasv1\.(?P<secret>[\w=-]{40,})"),  # Terraform
    Rule(  # Discord
        "token",
        ["mt", "nt", "nz", "nj", "od", "ot"],
        rf"{_ALONE}(?P<secret>[MNO][\w-]{{22,27}}\.[\w-]{{6}}\.[\w-]{{27,40}})",
        lambda match: looks_random(match[0]),
    ),
    Rule(
        "token",
        ["hooks.slack.com/"],
        r"hooks\.slack\.com/(?:services|workflows|triggers)/(?P<secret>[\w/]{20,})",
        lambda match: "XXXXXX" not in match[0],
    ),
    Rule("token", ["/api/webhooks/"], r"/api/webhooks/\d{15,22}/(?P<secret>[\w-]{30,})"),  # Discord
    Rule("token", ["/incomingwebhook/"], r"/IncomingWebhook/(?P<secret>[\w/-]{30,})"),  # Teams
]
