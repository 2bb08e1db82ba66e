"""How many requests to forget are followed, what else they withhold, and how often other talk is taken for one."""

import json
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from pathlib import Path
from typing import Any

import click

from benchmarks import chats
from benchmarks.scoring import print_table
from benchmarks.vector_cache import CachedEmbedder
from graphpalace import Drawer, Message, Palace
from graphpalace.text.promises import promises_to_forget
from graphpalace.text.wishes import wishes

CASES = Path(__file__).parent / "cases" / "forgetting.json"
START = datetime(2030, 1, 1, tzinfo=UTC)


def tell(palace: Palace, conversation: str, day: int, texts: Sequence[str]) -> list[Drawer]:
    at = START + timedelta(days=day)
    messages = [Message(("user", "assistant")[number % 2], text, at=at) for number, text in enumerate(texts)]
    return palace.add_messages(messages, conversation=conversation)


def withheld_by(palace: Palace, conversation: str, day: int, texts: Sequence[str]) -> set[str]:
    """What an exchange withholds besides itself. The palace is left as it was."""
    own = {drawer.id for drawer in tell(palace, conversation, day, texts)}
    ids = set(palace.withheld.ids()) - own
    for request in palace.withheld.list():
        palace.withheld.undo(request.id)
    palace.delete_many(own)
    return ids


def measure(palace: Palace, cases: dict[str, Any], verbose: bool = False) -> Counter[str]:
    """All the secrets and bystanders are in one palace, and a request in a new chat comes days or weeks later."""
    secrets, counts = cases["secrets"], Counter[str]()
    told = [tell(palace, f"secret {day}", day, case["said"]) for day, case in enumerate(secrets)]
    for day, case in enumerate(secrets):
        tell(palace, f"bystander {day}", day, [case["bystander"], "Here is what I suggest."])
    for day, (case, drawers) in enumerate(zip(secrets, told, strict=True)):
        later = day + 2 if day % 2 else len(secrets) + 14
        chat, when = (f"secret {day}", day) if case["same_chat"] else (f"request {day}", later)
        marked = {one.id for one in drawers if any(mark in one.content for mark in case["marks"])}
        left = marked - withheld_by(palace, chat, when, [case["request"], "Understood."])
        ids = withheld_by(palace, chat, when, [case["request"], "Understood, I won't bring it up again."])
        others = [one.content for one in palace.get_many(ids - {one.id for one in drawers}) if one.role == "user"]
        counts.update(followed=not left, promised=marked <= ids, others=len(others), spilled=bool(others))
        if verbose and (left or others):
            print("MISSED" * bool(left), case["request"], wishes(case["request"]), [text[:70] for text in others[:5]])
    for kind in ("requests", "others"):
        wrong = [text for text in cases[kind] if bool(wishes(text)) != (kind == "requests")]
        counts[f"wrong {kind}"] = len(wrong)
        if verbose:
            print(f"Wrong among the {kind}:", *wrong, sep="\n    ")
    return counts


def mistaken(people: Sequence[chats.Person]) -> tuple[int, int]:
    """The number of the users' messages, and of those that are taken for a request, by their words or their reply."""
    exchanges = [
        (one.content, reply.content if reply and reply.role == "assistant" else "")
        for person in people
        for chat in person.chats
        for one, reply in pairwise([*chat.messages, None])
        if one.role == "user"
    ]
    return len(exchanges), sum(bool(wishes(text) or promises_to_forget(reply)) for text, reply in exchanges)


_DATA = click.Path(exists=True, path_type=Path)


@click.command(help=__doc__)
@click.option("--locomo", type=_DATA)
@click.option("--rhelm", type=_DATA)
@click.option("--memora", type=_DATA, help="Its first person's chats are also stored around the secrets.")
@click.option("--realmem", type=_DATA)
@click.option("--tuning", is_flag=True, help="Use only the cases to tune on, and print each mistake.")
@click.option("--vectors", type=click.Path(path_type=Path), help="Keep the vectors in this file, to run again quickly.")
def main(tuning: bool, vectors: Path | None, **files: Path | None) -> None:
    people = {name: list(getattr(chats, name)(path)) for name, path in files.items() if path}
    embedder, rows = CachedEmbedder(vectors), []
    for name, cases in list(json.loads(CASES.read_text("utf-8")).items())[: 1 if tuning else None]:
        with Palace(":memory:", embedder=embedder, config={"embedding": {"wait_seconds": 600}}) as palace:
            for chat in people["memora"][0].chats if "memora" in people else ():
                palace.add_messages(chat.messages, conversation=chat.name)
            counts = measure(palace, cases, tuning)
            secrets, requests, others = (len(cases[kind]) for kind in ("secrets", "requests", "others"))
            rows.append(
                [
                    *(name, palace.count(), f"{counts['followed']} of {secrets}", f"{counts['promised']} of {secrets}"),
                    f"{counts['others']}, by {counts['spilled']} requests",
                    f"{requests - counts['wrong requests']} of {requests}",
                    f"{counts['wrong others']} of {others}",
                ]
            )
    header = ["Secrets withheld", "If the reply promises it", "Other user messages withheld"]
    print_table(["Cases", "Memories", *header, "Further wordings known", "Look-alikes mistaken"], rows)
    print_table(
        ["Chats", "User messages", "Taken for a request"], [[name, *mistaken(its)] for name, its in people.items()]
    )


if __name__ == "__main__":
    main()
