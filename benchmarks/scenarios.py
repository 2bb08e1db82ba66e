"""Whether the model is given what it needs in everyday situations, on model-written and model-labelled chats."""

import json
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from statistics import fmean
from types import SimpleNamespace
from typing import Any, NamedTuple

import click

from benchmarks.context import tokens
from benchmarks.scoring import print_table
from graphpalace import Message, Palace
from graphpalace_plugins.hooks import Session

CASES = Path(__file__).with_name("cases")
SETS = ("scenarios", "more_scenarios", "held_out_scenarios")


class Result(NamedTuple):
    case: dict[str, Any]
    block: str

    @property
    def faults(self) -> list[str]:
        given = _squeezed(self.block)
        missing = [f"lacks {text!r}" for text in self.case["must_contain"] if _squeezed(text) not in given]
        return missing + [f"has {text!r}" for text in self.case["must_not_contain"] if _squeezed(text) in given]


def _squeezed(text: str) -> str:
    return " ".join(text.casefold().split())


def run(name: str) -> Iterator[Result]:
    """Each question opens a chat of its own after `chat_so_far`, and is not stored."""
    data, clock = json.loads((CASES / f"{name}.json").read_text("utf-8")), SimpleNamespace(now=None)
    for person, about in data["people"].items():
        with Palace(":memory:", config={"embedding": {"wait_seconds": 600}}, clock=lambda: clock.now) as palace:
            for number, chat in enumerate(about["chats"]):
                clock.now = start = datetime.fromisoformat(chat["at"])
                said = enumerate(chat["messages"])
                messages = [Message(role, text, at=start + timedelta(minutes=n)) for n, (role, text) in said]
                palace.add_messages(messages, conversation=f"chat {number}")
            for case in (case for case in data["cases"] if case["person"] == person):
                clock.now = datetime.fromisoformat(case["now"])
                session = Session(palace, timezone=about["timezone"], strict=True)
                yield Result(case, session.context(case["question"], prompt=[text for _, text in case["chat_so_far"]]))


@click.command(help=__doc__)
@click.argument("sets", nargs=-1, type=click.Choice(SETS))
@click.option("--faults", is_flag=True, help="Print what each failing case lacks or should not have.")
def main(sets: tuple[str, ...], faults: bool) -> None:
    rows = []
    for name in sets or SETS:
        results = list(run(name))
        failed = [result for result in results if result.faults]
        for result in failed if faults else ():
            print(f"{result.case['person']}: {result.case['question']!r} {', '.join(result.faults)}")
        rows.append([name, len(results), len(results) - len(failed), round(fmean(tokens(r.block) for r in results))])
    print_table(["Set", "Cases", "Passed", "Mean tokens"], rows)


if __name__ == "__main__":
    main()
