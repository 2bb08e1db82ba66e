"""Commands that show what a model would be given."""

from typing import TYPE_CHECKING, Any

import click

from graphpalace_plugins.cli.common import json_option, open_palace, text_or_standard_input, wing_option
from graphpalace_plugins.cli.output import counted, one_line, preview, report, shares

if TYPE_CHECKING:
    from graphpalace import GivenItem

_REASONS = {
    "plugin": "a plugin's wake-up",
    "identity": "the identity opens every chat",
    "instruction": "a rule in the profile",
    "profile": "in the profile",
    "update": "it may change the hit before it",
    "pinned": "pinned",
    "fact": "a current fact",
    "recent": "recent or important",
    "exchange": "the other side of a hit's exchange",
    "ending": "how the best hit's chat ended",
    "latest": "from the latest chat",
}
_PREVIEW_CHARACTERS = 60


@click.command()
@click.argument("question")
@click.option("--after", metavar="TEXT", multiple=True, help="An earlier message of the chat. Repeat it, in order.")
@wing_option
@click.option("--only-wing", is_flag=True, help="Recall nothing from other wings.")
@click.option("--max-tokens", type=int, help="The budget. Default: 2000.")
@click.option("--timezone", metavar="ZONE", help="Such as Europe/Oslo. Default: the setting's, or the machine's.")
@json_option
def context(question: str, after: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Print what a model would be given with QUESTION, and why. Nothing is stored."""
    from graphpalace.prompt import count_tokens
    from graphpalace_plugins.hooks.session import Session, block_for

    given = block_for(Session(open_palace(), strict=True, **options), text_or_standard_input(question), after)
    tokens, items = count_tokens(given.text), [_explained(item) for item in given.items if item.line]
    lines = [given.text, "", f"About {counted(tokens, 'token')}. Why:"] if items else []
    for item in items:
        lines += [preview(item["line"], _PREVIEW_CHARACTERS), f"    {one_line(item['reason'])}"]
    if not given.hits:
        lines.append("Nothing is recalled: the message needs no memory, or none is near enough. Compare: search --why")
    report(as_json, {"text": given.text, "tokens": tokens, "items": items}, lines)


def _explained(item: "GivenItem") -> dict[str, Any]:
    hit = item.hit
    kind = next((name for name in (hit.why if hit else [item.section]) if name in _REASONS), None)
    reason = f"hit {item.rank + 1}, {shares(hit)}" if hit and not kind else _REASONS[kind or item.section]
    return {
        "section": item.section,
        "source": item.source,
        "line": item.line.removeprefix("…\n"),
        "reason": f"{item.source}: {reason}" if item.source else reason,
    }


@click.command("wake-up")
@click.option("--max-tokens", type=int, help="The budget. Default: 800.")
@wing_option
@json_option
def wake_up(max_tokens: int | None, wing: str | None, as_json: bool) -> None:
    """Print what an agent should know when a chat starts."""
    text = open_palace().wake_up(max_tokens, wing=wing)
    report(as_json, {"text": text}, [text] if text else [])
    if not text and not as_json:
        click.echo("There is nothing to tell within this budget.", err=True)


COMMANDS = [context, wake_up]
