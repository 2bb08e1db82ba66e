"""The wording of an order to forget, in English and in common German, Spanish and French forms, without accents."""

import re
from functools import cache
from typing import Literal

Force = Literal["sure", "aside", "mute", "loose", "vague"]
"""An aside has no topic. The last three have other uses too, so the rest of the message has to bear them out."""

ABOUT = r"(?:about|abt|regarding|concerning|on|of|re:?|to do with|related to)"
AGAIN = r"(?:again|any ?more|ever|from now on|in (?:the )?future(?: chats| conversations)?|going forward)"
TOLD = r"""(?:said|told (?:you|u)|mentioned|shared|wrote|typed|sent|asked|talked|discussed|spoke|confessed|admitted
    |gave you|let slip|blurted(?: out)?)"""
_NOT = r"""(?:don'?t|do not|never|didn'?t|not|stop|quit|no longer|i (?:don'?t|do not) want (?:you|u)(?: to)?)
    (?: ever)?\s"""
_EVER = r"(?:'ve| have| had| just| ever| even| never| already){0,3}"
_THEN = r"""(?: (?:with you|to you|you|earlier|before|yesterday|today|here|just now|so far|last \w+|the other \w+
    |(?:in )?this \w+)){0,3}"""
_MINE = rf"(?= (?:{ABOUT}|to) (?:my|me|our)\b)"
_WHAT = r"(?:what(?:ever)?|everything|anything|all)"
_WORDS = rf"""(?:
    (?:all (?:of )?)?(?:{_WHAT}|(?:the|that|those) (?:\w+ )?\w+)(?: that)? (?:i|we){_EVER} {TOLD}
    |{_WHAT} (?:that )?(?:you|u)(?:'ve| have)? (?:remember|stored|saved|have(?: stored| saved)?|got
      |(?:know|learn(?:ed|t)){_MINE})
    |(?:our|the|that|this|any|all|every|your)(?: \w+){{0,2}}? (?:conversations?|chats?|discussions?|memor(?:y|ies))
      (?= (?:about|regarding|of (?!the\b)))
    |(?:our|this)(?: whole| entire)? (?:conversation|chat)(?=$)
    |(?:(?:any|all|every|the|that) (?:mentions?|records?|traces?|references?|info\w*|details|stuff)
      |everything|anything){_MINE}
    |my (?:last|previous|earlier) message
    ){_THEN}(?: (?:{ABOUT}|to)\b|$)"""
_ERASE = r"(?:delet|eras|wip|remov|scrub|purg|clear|strik|get rid of|unlearn|forget|discard)(?:e|t?ing)?"
_KEEP = r"(?:remember|memori[sz]|stor|sav|keep|retain|record|log)(?:e|ing)?(?: (?:a|any) (?:record|note|memory) of)?"
_RAISE = r"""(?:mention(?:ing)?|bring(?:ing)? up|(?:talk|speak)(?:ing)? (?:to me )?(?:about|of)
    |remind(?:ing)? me (?:of|about)|refer(?:ring)? to|referenc(?:e|ing)|ask(?:ing)? (?:me )?about)"""
_MEMORY = r"(?:(?:your|ur) (?:\w+[- ])?(?:term )?(?:memory|memories|records|mind|notes|history)|the record)"
_GESAGT = r"(?:gesagt|erzahlt|geschrieben|erwahnt)"

_FORMS: dict[Force, str] = {
    "sure": rf"""
        (?:{_ERASE}|{_NOT}(?:{_RAISE}|use)) (?:about )?{_WORDS}(.*?)(?: from {_MEMORY}.*)?$;
        (?:{_ERASE}|take|put|drop|get) (.+?) (?:from|out of|off) {_MEMORY};
        {_ERASE} ((?:my|that|this|it|what)\b.*?) from memory$;
        (?:clear|wipe|erase|reset) your memory (?:of|about) (.+);
        forget(?:ting)? (?:that )?(?:i|we){_EVER} (?:{TOLD}|brought(?: up)?){_THEN}(.*);
        (?:pretend|act (?:like|as if|as though)) (?:that |like )?(?:
            (?:i|we)(?: had)? (?:never|didn'?t|did not|hadn'?t)(?: just| ever)?
              \s(?:{TOLD}|say|tell you|mention|share|brought|bring|had(?= th\w+ (?:conv|chat)))
            |you (?:never|didn'?t) (?:heard?|saw|see|read)(?= (?:that|this|it|what|about)))(.*);
        pretend (?:that )?((?:this|that|our) (?:conversation|chat)) (?:never happened|didn'?t happen);
        (?:keep|leave) (.+?) (?:off the record|out of {_MEMORY});
        {_NOT}(?:{_KEEP}|put|add|commit) (.+?) (?:in|to|into) {_MEMORY};
        i (?:don'?t|do not) want (.+?) (?:remembered|brought up|in your memory|on (?:the )?record);
        i (?:don'?t|do not) want (?:you|u) (?:to )?remember(?:ing)? (.+);
        (?:vergiss|vergessen(?: sie)?|losche?n?)(?: bitte| einfach| wieder| mal| das| alles){{0,4}}
            ,? (?:was|dass) ich (?:dir |ihnen )?(.*?) ?{_GESAGT};
        tu (?:bitte |einfach )?so,? als (?:hatte|ob) ich (?:dir )?(.*?) ?(?:nie|nicht|nichts) ?{_GESAGT};
        (?:losche?|streiche?|entferne) (?:bitte )?(.+?) aus deine[mnr] (?:gedachtnis|speicher|erinnerung);
        vergiss(?: bitte)?(?: (?:das|die sache) mit| alles (?:uber|zu)|,? dass(?= ich)) (.+);
        (?:erwahne?|sprich|rede) (?:bitte )?(.*?) ?(?:nie wieder|nicht mehr|nie mehr)(.*);
        (?:olvida(?:r|te de)?|olvides?|borrar?|borres?|eliminar?) (?:por favor )?(?:todo )?(?:lo )?que (?:te |le )?
            (?:dije|conte|comente|mencione|he (?:dicho|contado)|acabo de (?:decir|contar)\w*)(.*);
        (?:borrar?|eliminar?) (?:de tu memoria (.+)|(.+?) de tu memoria);
        haz (?:como si|de cuenta que) (?:no|nunca) te (?:lo )?(?:hubiera \w+|dije|conte)(.*);
        no (?:me )?vuelvas a (?:mencionar|hablar|sacar)(?:me)? (.+);
        (?:oublie|efface|supprime)[zr]? (?:tout )?(?:ce )?que je? ?(?:t'|vous |te |')?
            (?:ai (?:dit|raconte|confie|ecrit|parle)|viens de (?:te |vous )?(?:dire|raconter))(.*);
        (?:efface|supprime)[zr]? (.+?) de (?:ta|votre) memoire;
        fais comme si je (?:ne t'|n')avais (?:rien|jamais|pas) (?:dit|parle)(.*);
        ne (?:me )?(?:mentionne|parle|reparle)z? (?:plus jamais|jamais plus|plus) (.+)""",
    "aside": rf"""
        (?:(?:this|that|it|all)(?: \w+){{0,3}}?(?: is|'s| was| stays) )?(?:\w+ly )?off[- ]the[- ]record(?: please)?$;
        off[- ]the[- ]record (?=(?:i|my|we|our)\b);
        {_NOT}{_KEEP} (?:any of )?(?:this|that|it|what i'?m about to \w+(?: you)?)(?: please| though| ok)?$;
        (?:merke? dir|speichere?) das (?:bitte )?nicht$;
        no (?:recuerdes|guardes) es[ot]o?$;
        ne (?:retiens|memorise) pas (?:ca|cela|ceci)$""",
    "mute": rf"""
        {_NOT}{_RAISE} (.+);
        {_NOT}bring(?:ing)? (.+?) up\b;
        (?:no (?:me )?(?:menciones|hables)|deja de (?:mencionar|hablar))(?:me)? (.+);
        arretez? de (?:me )?(?:mentionner|parler) (.+)""",
    "loose": rf"""
        {_NOT}{_KEEP} ((?:my|that i|anything about|what i|the fact) .+);
        (?:forget(?:ting)?|unlearn) (?:all about |about )?(.+);
        vergiss (?:bitte )?(?!.*\b(?:nicht|nie|niemals)\b)(.+);
        olvida(?:r|te de)? (.+);
        olvidalo()$;
        oublie[zr]? (?!pas\b|jamais\b)(.+)""",
    "vague": rf"(?:{_ERASE}|disregard|ignore|drop|bin|scrap|scratch) (?:{_WORDS})?(.*)",
}

_VERBS = frozenset(
    b"""
    forget forgetting unlearn delete deleting erase erasing wipe wiping remove removing scrub purge strike discard rid
    disregard ignore bin scrap scratch pretend record memory memories never hadn
    vergiss vergessen losch losche loschen streich streiche entferne erwahn erwahne sprich rede merk merke speicher
    speichere tu olvida olvidar olvidate olvidalo olvide olvides borra borrar borre borres elimina eliminar haz vuelvas
    menciones hables deja recuerdes guardes oublie oubliez oublier efface effacez effacer supprime supprimez supprimer
    fais mentionne mentionnez parle parlez reparle arrete arretez retiens memorise
    """.split()
)
_NEGATIONS = frozenset(b"don dont didn didnt not stop quit longer out".split())
_NEGATED_VERBS = frozenset(
    b"""
    remember remembering remembered memorize store storing save saving keep keeping retain log logging mention
    mentioning bring bringing brought talk talking speak speaking remind reminding refer referring reference referencing
    ask asking said told tell say mind
    """.split()
)
_ONLY_LETTERS = bytes(byte if chr(byte).isalpha() and byte < 128 else 32 for byte in range(256)).lower()


@cache
def pattern(source: str) -> re.Pattern[str]:
    """Compiled on first use, since most processes need none. A line break and its indentation are only layout."""
    return re.compile(re.sub(r"\n *", "", source), re.IGNORECASE)


def may_order(text: str) -> bool:
    """A quick test, which every text with an order passes."""
    words = set(text.encode("ascii", "replace").translate(_ONLY_LETTERS).split())
    return not (_VERBS.isdisjoint(words) and (_NEGATIONS.isdisjoint(words) or _NEGATED_VERBS.isdisjoint(words)))


def order_in(clause: str) -> tuple[Force, str] | None:
    """The force and the object of the order with which a clause starts."""
    for force, forms in _FORMS.items():
        if found := pattern(forms.replace(";\n", "|\n")).match(clause):
            return force, " ".join(filter(None, found.groups()))
    return None
