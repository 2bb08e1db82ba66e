"""What search knows of English."""

import re

STOP_WORDS = frozenset(
    """
    a about above after again against all also am an and any are aren't as at be because been before being below
    between both but by can can't cannot could couldn't did didn't do does doesn't doing don't down during each
    few for from further had hadn't has hasn't have haven't having he her here hers herself him himself his how i
    if in into is isn't it its itself just me more most my myself no nor not of off on once only or other our ours
    ourselves out over own same she should shouldn't so some such than that the their theirs them themselves then
    there these they this those through to too under until up us very was wasn't we were weren't what when where
    which while who whom whose why will with won't would wouldn't you your yours yourself yourselves
    """.split()
)

_IRREGULAR_FORMS = """
    become became, begin began begun, break broke broken, bring brought, build built, buy bought, catch caught,
    child children, choose chose chosen, come came, draw drew drawn, drink drank drunk, drive drove driven,
    eat ate eaten, fall fell fallen, feed fed, feel felt, fight fought, find found, fly flew flown,
    forget forgot forgotten, get got gotten, give gave given, go went gone goes, grow grew grown, hear heard, hold held,
    keep kept, know knew known, lead led, learn learnt, lose lost, make made, man men, mean meant, meet met, pay paid,
    person people, ride rode ridden, run ran, say said, see saw seen, sell sold, send sent, shoot shot, sing sang sung,
    sit sat, sleep slept, speak spoke spoken, spend spent, stand stood, steal stole stolen, swim swam, take took taken,
    teach taught, tell told, think thought, throw threw thrown, understand understood, wake woke, wear wore worn,
    win won, woman women, write wrote written
"""
BASE_FORMS = {form: base for base, *forms in map(str.split, _IRREGULAR_FORMS.split(",")) for form in forms}

FIRST_PERSON = re.compile(r"\b(?:i|my|me|we|our)\b", re.IGNORECASE)
PAST_TENSE = re.compile(
    r"\b(?:did|was|were|had|said|told|met|went|(?:have|has) (?:i|we|you|he|she|they)|\w{2,}[^e\W]ed)\b", re.I
)
PRESENT = re.compile(r"\b(?:now|nowadays|currently|still|will|after)\b", re.IGNORECASE)
SINCE = re.compile(r"\bsince\b", re.IGNORECASE)

TIME_AND_TALK = """
    ago today tonight yesterday last past day week weekend month year morning afternoon evening night earlier since
    monday tuesday wednesday thursday friday saturday sunday spring summer autumn fall winter january february march
    april may june july august september october november december one two three four five six couple
    ask chat conversation decide discuss happen mention please recap remember remind say summarize talk tell work
"""
