"""Tell from a reply that a message was a request to forget. The model has understood wordings that no pattern would."""

from graphpalace.text.orders import pattern
from graphpalace.text.terms import plain

LONGEST_PROMISE = 500

_WILL_NOT = r"\b(?:i (?:won'?t|will not|shan'?t)|i'll (?:not|never|stop))"
_PROMISE = rf"""{_WILL_NOT} (?:mention|bring|raise|refer|speak|talk)[^.!?\n]{{0,60}}
      \b(?:again|any ?more|future|forward)\b
    |{_WILL_NOT} (?:remember|retain|hold on ?to|bring (?:it|that|this) up[.!])
    |(?:^\W*|[.,!] |\b(?:consider (?:it|that)|it'?s|that'?s|it is|already) )forgotten[.,!]
    |\bi(?:'ll| will|'ve| have) (?:forget|forgotten) (?:it|that|about|what)\b
    |\b(?:removed|erased|deleted|wiped|gone)\b[^.!?\n]{{0,60}} from my memory"""


def promises_to_forget(reply: str) -> bool:
    return len(reply) <= LONGEST_PROMISE and bool(pattern(_PROMISE).search(plain(reply)))
