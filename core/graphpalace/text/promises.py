"""Tell from a reply that a message was a request to forget. The model has understood wordings that no pattern would."""

from graphpalace.text.orders import pattern
from graphpalace.text.terms import plain

LONGEST_PROMISE = 500

_WILL_NOT = r"\b(?:i (?:won'?t|will not|shan'?t)|i'll (?:not|never|stop))"
# "I won't mention satay again" takes back a suggestion, and "I won't remember it next time" is a disclaimer.
_WHAT_WAS_TOLD = r"(?:it|that|this|him|her|them|his|their|your|the|any\w*|what|(?-i:[A-Z])\w+)\b"
_PROMISE = rf"""{_WILL_NOT} (?:mention|bring|raise|refer|speak|talk)(?: up| to| of| about)?
      \s{_WHAT_WAS_TOLD}[^.!?\n]{{0,60}}\b(?:again|any ?more|future|forward)\b
    |(?<!but )(?<!afraid ){_WILL_NOT} (?:(?:remember|retain|hold on ?to) (?:it|that|this)|bring (?:it|that|this) up)[.!]
    |(?:^\W*|[.,!] |\b(?:consider (?:it|that)|it'?s|that'?s|it is|already) )forgotten[.,!]
    |\bi(?:'ll| will|'ve| have) (?:forget|forgotten) (?:it|that|about|what)\b
    |\b(?:removed|erased|deleted|wiped|gone)\b[^.!?\n]{{0,60}} from my memory"""


def promises_to_forget(reply: str) -> bool:
    return len(reply) <= LONGEST_PROMISE and bool(pattern(_PROMISE).search(plain(reply)))
