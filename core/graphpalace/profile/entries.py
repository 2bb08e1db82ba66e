"""What makes two sayings one entry."""

from graphpalace.hashes import digest
from graphpalace.model import GENERAL
from graphpalace.text.changes import cue

_OF_CODE = cue(
    r"tabs|spaces|indent\w*|commit\w*|branch\w*|tests?|lint\w*|imports?|functions?|variables?|class(?:es)?|files?|"
    r"code\w*|repo|api|sql|types?|docstrings?|comments?|dependenc\w+|npm|pip|git|\w+[_/.]\w\w+"
)
_OF_REPLIES = cue(r"me|answers?|repl(?:y|ies)|respon\w+|expla\w+")


def entry_id(text: str, project: str | None) -> str:
    """The same words are the same entry, whenever they are said. A project's rule is that project's."""
    return digest("".join(filter(str.isalnum, text.casefold())) or text, project)[:12]


def label_in(wing: str, label: str, text: str) -> str:
    """An instruction on code that is given in a project's wing is that project's rule."""
    is_local = label == "instruction" and wing != GENERAL and _OF_CODE.search(text) and not _OF_REPLIES.search(text)
    return "project" if is_local else label
