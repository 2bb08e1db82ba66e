"""Tell what a shell command does, apart from looking around and from the text that it writes."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_HEREDOC = re.compile(r"(?<!<)<<-?\s?\\?(['\"]?)([A-Za-z_]\w*)\1")
_TOKEN = re.compile(
    r"""(?P<break>&&|\|\||[;\n]|\|&?)|#[^\n]*|"""
    r"""(?P<word>(?:'[^']*+'?|"(?:\\.|[^"\\])*+"?|\$\([^()]*+\)|\\.|(?!&&)[^\s;|'"])++)""",
    re.DOTALL,
)
_ASSIGNMENT = re.compile(r"\w+=")
_REDIRECTION = re.compile(r">>?(?!&)(.*)", re.DOTALL)
_QUIETING = re.compile(r"2>&1|[2&]?>/dev/null")
_PREFIXES = frozenset(["sudo", "time", "env", "nohup", "exec", "xargs", "do", "then", "else", "if", "!", "(", "{"])
_SETTING = frozenset(["cd", "pushd", "export", "source", ".", "unset"])
_PRINTING = frozenset(["echo", "printf", "cat"])
_LOOKING = re.compile(
    r"(?:ls|ll|dir|tree|pwd|cat|bat|head|tail|less|more|nl|wc|stat|file|du|df|find|fd|[ef]?grep|rg|ag|awk|sed|cut|tr|"
    r"sort|uniq|diff|cmp|jq|yq|xxd|od|strings|column|tee|which|type|command|whoami|id|date|uname|printenv|ps|pgrep|"
    r"lsof|echo|printf|sleep|wait|true|false|exit|test|\[+|set|for|done|fi|[)}]|mkdir|touch|realpath|readlink|man|popd|"
    r"get-\w+|select-\w+|write-\w+|"
    r"git(?: -c \S+| --no-pager)* (?:status|diff|log|show|blame|grep|ls-\w+|rev-\w+|branch|remote|describe|add)|"
    r"(?:gh|docker|kubectl|npm|pip3?|uv pip)(?: \w+)? (?:view|list|ls|ps|get|describe|show|logs|diff|status|inspect)|"
    r"\S+(?: \w+)? (?:--help|--version))(?!\S)",
    re.I,
)
_SCRIPT = re.compile(r"(?<!\S)(?:python[\d.]*|node|ruby|perl|php)(?: -[ce](?!\S)| -(?!\S)| <<)")
_PALACE = re.compile(r"(?<!\S)(?:\S*/)?graphpalace(?:\.exe)?(?!\S)")
_IN_PLACE = re.compile(r"(?:sed|perl)(?: -\S+)* -\w?i")
_EXITS_ON_ERROR = re.compile(r"\bset -[a-z]{0,5}e")
_KEEPS_STATUS = {"|": re.compile(r"o pipefail\b"), ";": _EXITS_ON_ERROR, "\n": _EXITS_ON_ERROR}
_RUNNERS = re.compile(r"(?:uvx?|pipx|poetry|python[\d.]*|graphpalace)\b")


class Command(NamedTuple):
    text: str
    """The steps that do something, with those that set them up. It is "" if none does."""
    written: list[str]
    """The files that it writes text into."""
    hides_status: bool
    """Whether it exits as a later step does, as `pytest | tail` would."""
    hides_end: bool = False
    """Whether the end of its output may be missing too, as with `pytest | head`."""


def read_command(command: str) -> Command:
    steps: list[str] = []
    written: list[str] = []
    end, hides_status, hides_end = 0, False, False
    safe_joints = {"&&", *(joint for joint, setting in _KEEPS_STATUS.items() if setting.search(command))}
    for joint, words in _steps(_without_heredocs(command)):
        words = [word for word in words if not _QUIETING.fullmatch(word)]
        program = _program(words)
        name, text = "".join(program[:1]), " ".join(program)
        if _RUNNERS.match(name) and _PALACE.search(text) and not _is_only_named(program):
            return Command("", [], False)
        if name in _PRINTING or name == "tee" or _IN_PLACE.match(text):
            written += _targets(program, is_piped_work=joint == "|" and end > 0)
        hides_status |= end > 0 and joint not in safe_joints
        hides_end |= end > 0 and joint == "|" and name not in ("tail", "tee", "cat")
        if not program or name in _SETTING:
            steps.append(f" && {' '.join(words)}" if words and words != ["env"] else "")
        elif not (_LOOKING.match(text) or _SCRIPT.search(text) or _IN_PLACE.match(text)):
            is_fed = joint == "|" and (end == 0 or end < len(steps))
            steps.append(f" {'&& … |' if is_fed else joint if joint in ('|', '||') else '&&'} {' '.join(words)}")
            end = len(steps)
    return Command("".join(steps[:end]).lstrip(" &|"), written, hides_status, hides_end)


def _without_heredocs(command: str) -> str:
    lines, closing = [], None
    for line in command.replace("\\\n", " ").splitlines():
        if closing is None:
            lines.append(line)
            closing = found[2] if (found := _HEREDOC.search(line)) else None
        elif line.strip() == closing:
            closing = None
    return "\n".join(lines)


def _steps(command: str) -> Iterator[tuple[str, list[str]]]:
    """Each simple command's words, with the operator before it."""
    joint, words = "&&", list[str]()
    for token in _TOKEN.finditer(command):
        if token["word"]:
            words.append(token["word"])
        elif token["break"] and words:
            yield joint, words
            joint, words = token["break"].replace("|&", "|"), []
    if words:
        yield joint, words


def _program(words: list[str]) -> list[str]:
    """The words from the program's name on."""
    for number, word in enumerate(words):
        if word not in _PREFIXES and not _ASSIGNMENT.match(word):
            return [word.lstrip("(").rpartition("/")[2], *words[number + 1 :]]
    return []


def _is_only_named(program: list[str]) -> bool:
    return bool({"install", "add", "pytest"} & set(program[1:3])) and program[0] != "graphpalace"


def _targets(program: list[str], *, is_piped_work: bool) -> list[str]:
    if program[0] in _PRINTING:
        following = zip(program, [*program[1:], ""], strict=True)
        files = [found[1] or after for word, after in following if (found := _REDIRECTION.match(word))]
    else:
        files = [] if is_piped_work else [word for word in program[1:] if word[0] not in "-<>"][-1:]
    return [file.strip("'\"") for file in files if file and not file.startswith("/dev/")]
