"""How many credentials redaction misses, how much innocent text it rewrites, and what it costs."""

import random
import re
import string
import sysconfig
import time
import uuid
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import click

from graphpalace_plugins.hooks.redaction import as_first_redacted
from graphpalace_plugins.importers.cleaning import redacted

CASES = Path(__file__).parent / "cases" / "redaction"
RULES = {"today": redacted, "first release": as_first_redacted}
_DRAWS = 20
_LETTERS_AND_DIGITS = string.ascii_letters + string.digits
_ALPHABETS = {
    "a": _LETTERS_AND_DIGITS,
    "l": string.ascii_lowercase + string.digits,
    "U": string.ascii_uppercase + string.digits,
    "h": "0123456789abcdef",
    "d": string.digits,
    "b": _LETTERS_AND_DIGITS + "+/",
    "u": _LETTERS_AND_DIGITS + "-_",
}
_WORDS = "heron quilt birch otter plum walrus tundra maple cobalt fennel".split()


class Case(NamedTuple):
    text: str
    secrets: list[str]

    def fails(self, redact: Callable[[str], str]) -> bool:
        """Whether innocent text changes, or a credential is left, whole or 12 characters of it."""
        result = redact(self.text)
        if not self.secrets:
            return result != self.text
        return any(
            secret[start : start + 12] in result for secret in self.secrets for start in range(max(1, len(secret) - 11))
        )


def forms(part: str) -> list[str]:
    lines = (CASES / f"{part}.txt").read_text(encoding="utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("# ")]


def drawn(form: str, seed: int) -> Case:
    """A case with its made-up values, which exist only at run time so that no scanner takes them for leaks."""
    text = re.sub("‹(.*?)›", partial(_made_up, random.Random(f"{seed} {form}")), form).replace("⏎", "\n")
    return Case(re.sub("[«»]", "", text), re.findall("«(.*?)»", text, re.DOTALL))


def _made_up(chance: random.Random, match: re.Match[str]) -> str:
    first, second = chance.sample(_WORDS, 2)
    match match[1]:
        case "":
            return ""
        case "uuid":
            return str(uuid.UUID(int=chance.getrandbits(128)))
        case "word":
            return first + second
        case "password":
            joint, end = chance.choice(["-", "!", "", "_", "#", "$", "."]), chance.choice(["", "", "!"])
            return f"{first.title()}{joint}{second.title()}{chance.randrange(10, 2030)}{end}"
        case kind:
            return "".join(chance.choices(_ALPHABETS[kind[0]], k=int(kind[1:])))


def _sources(folder: Path) -> Iterator[str]:
    return (path.read_text(encoding="utf-8", errors="replace") for path in sorted(folder.rglob("*.py")))


@click.command(help=__doc__)
@click.option("--code", type=Path, default=sysconfig.get_path("purelib"), help="A folder of Python sources.")
def main(code: Path) -> None:
    for name, redact in RULES.items():
        for part in ("tuning", "held_out"):
            for what, is_secret in (("credentials missed", True), ("innocent texts changed", False)):
                chosen = [form for form in forms(part) if ("«" in form) == is_secret]
                failed = [sum(drawn(form, seed).fails(redact) for seed in range(_DRAWS)) for form in chosen]
                rate, ever = sum(failed) / _DRAWS / len(chosen), sum(map(bool, failed))
                click.echo(f"{name}, {part}: {rate:.1%} of {what}; {ever} of {len(chosen)} forms in some draw")
        size = marks = seconds = 0
        for text in _sources(code):
            start = time.process_time()
            result = redact(text)
            seconds += time.process_time() - start
            size, marks = size + len(text), marks + result.count("[REDACTED") - text.count("[REDACTED")
        click.echo(f"{name}, {size / 1e6:.0f} MB of code: {marks} redactions, {seconds / size * 1e6:.2f} s of CPU a MB")


if __name__ == "__main__":
    main()
