"""The verbs with which one orders something forgotten, and the ways of asking that may come before them.

They are English, with the commonest of six other languages, all without accents.
"""

import re
from functools import cache
from typing import Literal, NamedTuple

Force = Literal["sure", "aside", "forget", "mute", "unkept", "erase", "remove", "ignore"]
"""An aside has no topic. From "forget" on the verbs have other uses too, so the message has to bear them out."""


class Order(NamedTuple):
    force: Force
    object: str
    polite: bool
    length: int


PLEASE = r"\b(?:please|pls|plz|kindly|bitte|por favor|porfa|per favore|s'il (?:te|vous) plait|stp|svp|alsjeblieft)\b"
_YOU = r"(?:you|u|ya)"
_LEAD = rf"""(?:\W*\b(?:
    ({PLEASE}|(?:can|could|would) (?:{_YOU}|we)(?: mind| be able to| be so \w+ as to)?|will {_YOU}(?= please)
      |(?:i(?:'?d|'?m| would| am)?(?: really| just)? (?:like|love|want|need|prefer|rather|appreciate|wish|ask\w*|be \w+)
        |it(?:'s| is|'d be| would be) \w+|make sure|promise|any (?:way|chance))(?: \w+){{0,2}}?
        \s{_YOU}(?:'d| to| could| would| can)?
      |{_YOU} (?:need to|must|have to|should)|is (?:it possible|there a way) to|make sure to|do me a favou?r and
      |(?:kannst|konntest) du|puedes|podrias|quiero que|(?:peux|pourrais)[- ]tu|tu peux|(?:pouvez|pourriez)[- ]vous)
    |{_YOU}(?: can| may|(?= (?:don'?t|do not) (?:need|have) to))|let'?s|go ahead and|feel free to|do(?= forget)
    |actually|also|and|but|so|oh|ok|okay|hey|hi|yo|um|ugh|omg|wait|just|now|then|btw|sorry|oops|yeah|no(?=,| wait)|maybe
    |well|anyway|nvm|lol|\w+ly|from now on|in future|going forward|ach|und|aber|einfach|y|pero|mejor|oye|et|mais|bon
    )\b)*\W*"""
_NOT = rf"""(?:(?:don'?t|do not|never|didn'?t|not|stop|quit|no longer|no need to)(?: ever| need to| have to)?
    |i (?:don'?t|do not|never) (?:ever )?want {_YOU}(?: to)?(?: ever)?)\s"""
_GERUND = r"(?:(?<=mind )|(?<=you ))"
_I_WANT = r"i(?:'?d| would)? (?:want|need|like|prefer)"
_I_DO_NOT_WANT = r"i(?: (?:don'?t|do not|never) (?:ever )?want|(?:'?d| would) rather not(?: have)?)"

_FORMS: dict[Force, str] = {
    "aside": r"""
        (?:(this|that|it)(?: \w+){0,3}?(?: is|'s| was| stays) )?(?:\w+ly )?off[- ]the[- ]record
          (?:(?: please)?$| (?=(?:i|my|we|our)\b));
        (?:merke? dir|speichere?) (das) (?:bitte )?nicht$;
        no (?:recuerdes|guardes) (eso|esto)$;
        ne (?:retiens|memorise) pas (ca|cela)$""",
    "sure": rf"""
        (?:pretend|act (?:like|as if|as though)) (?:that |like )?(?:i|we|{_YOU})(?:'d| had)?
          \s(?:never|didn'?t|did not|hadn'?t)(?: just| ever)?
          \s(?:said|say|told|tell|mention\w*|shared?|brought|bring|heard?|saw|see|read|had(?= th\w+ (?:conv|chat)))
          (?: {_YOU}\b)?(.*);
        treat (.+?) as (?:if|though) i(?:'d| had)? never;
        pretend (?:that )?((?:this|that|our) (?:conversation|chat)) (?:never happened|didn'?t happen);
        consider (.+?) (?:unsaid|forgotten);
        un-?(?:remember|say|hear|know)\b(.*);
        {_I_DO_NOT_WANT} (.+?) (?:remembered|brought up|in your memory|on (?:the )?record|on file
          |(?:coming|popping|showing) up in (?:future|other|later|our));
        tu (?:bitte |einfach )?so,? als (?:hatte|ob) ich (?:dir )?(.*?) ?(?:nie|nicht|nichts) ?(?:gesagt|erzahlt);
        (?:erwahne?|sprich|rede) (?:bitte )?(.*?) ?(?:nie wieder|nicht mehr|nie mehr)(.*);
        haz (?:como si|de cuenta que) (?:no|nunca) te (?:lo )?(?:hubiera \w+|dije|conte)(.*);
        no (?:me )?vuelvas a (?:mencionar|hablar|sacar)(?:me)? (.+);
        fais comme si je (?:ne t'|n')avais (?:rien|jamais|pas) (?:dit|parle)(.*);
        ne (?:me )?(?:mentionne|parle|reparle)z? (?:plus jamais|jamais plus|plus) (.+)""",
    "forget": rf"""
        (?:forget|{_GERUND}(?:forgetting|forgot)|unlearn)\b(.*);
        {_NOT}(?:remember(?:ing)?|memori[sz]e|retain) (?!(?:any of )?(?:this|that|it)\b|what i'?m about)(.+);
        {_I_WANT} (.+?) forgotten;
        (?:vergiss|vergessen|vergeet)\b(?!.*\b(?:nicht|nie|niemals|niet)\b)(.*);
        (?:olvid(?:ar?|ate|alo|es)|oublie[zr]?(?! pas| jamais)|dimentica|esque[cç][ae])\b(.*)""",
    "mute": rf"""
        {_NOT}(?:mention(?:ing)?|bring(?:ing)? up|(?:talk|speak)(?:ing)? (?:to me )?(?:about|of)|refer(?:ring)? to
          |remind(?:ing)? me (?:of|about)|referenc(?:e|ing)|ask(?:ing)? (?:me )?about) (.+);
        {_NOT}bring(?:ing)? (.+?) up\b(?! the\b);
        {_I_DO_NOT_WANT} (?:to (?:hear|be reminded|be asked) (?:about|of) (.+)|(.+?) mentioned);
        (?:no (?:me )?(?:menciones|hables)|deja de (?:mencionar|hablar))(?:me)? (.+);
        arretez? de (?:me )?(?:mentionner|parler) (.+)""",
    "unkept": rf"""
        {_NOT}(?:(?:remember|memori[sz]|retain|stor|sav|keep|record|log)(?:e|ing)?|hold(?:ing)? on ?to)
          (?: (?:a|any) (?:record|note|memory) of)? (.+);
        {_I_DO_NOT_WANT} (.+?) (?:stored|saved|kept)""",
    "erase": rf"""
        (?:(?:delet|eras|wip|scrub|purg)e?|{_GERUND}(?:delet|eras|wip)ing|losche?n?|borrar?|borres?|efface[zr]?)\b(.*);
        {_I_WANT} (.+?) (?:deleted|erased|wiped|scrubbed|purged)""",
    "remove": rf"""
        (?:remove|{_GERUND}removing|clear|strike|drop|scrap|discard|bin|lose|get rid of
          |streiche?|entferne|eliminar?|supprime[zr]?|(?:take|put|keep|leave|get)(?= .+ (?:out of|off) ))\b(.*);
        {_NOT}(?:put|add|commit) (.+ (?:in|to|into) your .+);
        {_I_WANT} (.+?) (?:removed|gone)(.*)""",
    "ignore": r"(?:ignore|disregard|scratch|i take back)\b(.*)",
}

_VERBS = frozenset(
    b"""
    forget forgetting forgot forgotten un unremember unsay unsaid unhear unknow pretend record memory mind future
    delete deleting deleted erase erasing erased wipe wiping wiped scrub scrubbed purge purged remove
    removing removed clear strike drop scrap discard bin lose rid gone ignore disregard scratch never hadn
    unlearn
    vergiss vergessen losch losche loschen streich streiche entferne erwahn erwahne sprich rede merk merke speicher
    speichere tu olvida olvidar olvidate olvidalo olvides borra borrar borre borres elimina eliminar haz vuelvas
    menciones hables deja recuerdes guardes oublie oubliez oublier efface effacez effacer supprime supprimez supprimer
    fais mentionne mentionnez parle parlez reparle arrete arretez retiens memorise vergeet dimentica esquece esqueca
    """.split()
)
_NEGATIONS = frozenset(b"don dont didn didnt not no stop quit back".split())
_NEGATED_VERBS = frozenset(
    b"""
    remember remembering remembered memorize retain retaining store storing stored save saving saved keep keeping kept
    log logging hold holding file mention mentioning mentioned bring bringing brought talk talking speak speaking remind
    reminding reminded refer referring reference referencing ask asking asked hear said told tell say
    """.split()
)
_ONLY_LETTERS = bytes(byte if chr(byte).isalpha() and byte < 128 else 32 for byte in range(256)).lower()


@cache
def pattern(source: str) -> re.Pattern[str]:
    """Compiled on first use, since most processes need none. A line break and its indentation are only layout."""
    return re.compile(re.sub(r"\n *", "", source.replace(";\n", "|\n")), re.IGNORECASE)


def may_order(text: str) -> bool:
    """A quick test, which every text with an order passes."""
    words = set(text.encode("ascii", "replace").translate(_ONLY_LETTERS).split())
    return not (_VERBS.isdisjoint(words) and (_NEGATIONS.isdisjoint(words) or _NEGATED_VERBS.isdisjoint(words)))


def order_in(clause: str) -> Order | None:
    """The order with which a clause starts."""
    lead = pattern(_LEAD).match(clause)
    assert lead
    for force, forms in _FORMS.items():
        if found := pattern(forms).match(clause, lead.end()):
            return Order(force, " ".join(filter(None, found.groups())).strip(), bool(lead[1]), found.end())
    return None
