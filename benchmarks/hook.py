"""How long a coding agent waits for its hook, cold and warm, against starting Python and importing numpy."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from itertools import islice, pairwise
from pathlib import Path
from statistics import median, quantiles

import click

from benchmarks import corpus
from benchmarks.scoring import print_table
from graphpalace import Message, Palace

PROJECTS = ("shop", "blog", "ferry", "garden")
PROGRAM = Path(sys.executable).with_name("graphpalace")
NUMPY = [sys.executable, "-c", "import numpy"]
COLD_RUNS = 3


def fill(path: Path, stream: Iterator[tuple[str, Message]], drawers: int) -> None:
    """Chats go to the projects in turn. A palace that is partly filled is topped up."""
    with Palace(path) as palace:
        held = palace.count()
        chats = corpus.take(islice(stream, held, None), drawers - held)
        for number, (conversation, messages) in enumerate(chats.items()):
            palace.add_messages(messages, conversation=conversation, wing=PROJECTS[number % len(PROJECTS)])
        palace.profile.list()  # or the resident would still be reading the history


class Agent:
    """Plays Claude Code in one session, and times each run of the hook."""

    def __init__(self, palace: Path) -> None:
        self._command = [PROGRAM, "--palace", palace]
        self._session = str(uuid.uuid4())
        self._transcript = palace.with_name(f"{self._session}.jsonl")
        self._transcript.touch()
        self._last: str | None = None
        self.blocks = 0

    def send(self, name: str, *options: str, **fields: str) -> float:
        event = {"hook_event_name": name, "session_id": self._session, "transcript_path": str(self._transcript)}
        words = [*self._command, "hook", "--wing", PROJECTS[0], "--timeout-seconds", "120", *options]
        start = time.perf_counter()
        done = subprocess.run(words, input=json.dumps(event | fields), capture_output=True, text=True, check=True)
        if done.stderr:
            raise click.ClickException(done.stderr)
        self.blocks += "additionalContext" in done.stdout
        return 1000 * (time.perf_counter() - start)

    def write(self, role: str, text: str) -> None:
        line = {"type": role, "uuid": str(uuid.uuid4()), "parentUuid": self._last, "sessionId": self._session}
        self._last = line["uuid"]
        with self._transcript.open("a") as file:
            file.write(json.dumps(line | {"message": {"role": role, "content": text}}) + "\n")

    def stop_resident(self) -> None:
        subprocess.run([*self._command, "resident", "stop"], check=True, capture_output=True)


def measure(path: Path, turns: list[tuple[str, str]], pause: float) -> dict[str, str]:
    agent, times = Agent(path), dict[str, list[float]]()

    def note(label: str, milliseconds: float) -> None:
        times.setdefault(label, []).append(milliseconds)

    try:
        for prompt, _ in turns[:COLD_RUNS]:
            agent.stop_resident()
            note("Prompt, no resident", Agent(path).send("UserPromptSubmit", "--resident-seconds", "0", prompt=prompt))
            note("Prompt, cold", Agent(path).send("UserPromptSubmit", prompt=prompt))
        for _ in range(COLD_RUNS):
            time.sleep(pause)
            note("Start of a session, warm", (agent := Agent(path)).send("SessionStart", source="startup"))
        for prompt, reply in turns[COLD_RUNS:]:
            time.sleep(pause)
            note("import numpy", 1000 * corpus.seconds(subprocess.run, NUMPY))
            note("Prompt, warm", agent.send("UserPromptSubmit", prompt=prompt))
            agent.write("user", prompt)
            agent.write("assistant", reply)
            note("Stop, warm", agent.send("Stop", last_assistant_message=reply))
    finally:
        agent.stop_resident()
    warm, numpy = times["Prompt, warm"], median(times["import numpy"])
    return {
        **{f"{label}, ms": f"{median(spent):.0f}" for label, spent in sorted(times.items())},
        "Warm prompt against import numpy": f"{median(warm) / numpy:.2f} ×",
        "… at the 90th percentile": f"{quantiles(warm, n=10)[-1] / numpy:.2f} ×",
        "Events of the session that got memory": f"{agent.blocks} of {len(warm) + 1}",
    }


@click.command(help=__doc__)
@click.argument("longmemeval_file", type=corpus.file_argument)
@click.option("--drawers", multiple=True, default=[10_000, 100_000], help="Repeat it for each size.")
@click.option("--keep", type=click.Path(path_type=Path), help="A folder that keeps the filled palaces for later runs.")
@click.option("--prompts", default=40)
@click.option("--pause", default=3.0, help="Seconds before each prompt, in which the resident lets go of the file.")
def main(longmemeval_file: Path, drawers: tuple[int, ...], keep: Path | None, prompts: int, pause: float) -> None:
    os.environ.pop("GRAPHPALACE_RESIDENT_SECONDS", None)
    source = corpus.chats(longmemeval_file)
    source, unseen = source[:-50], [message for chat in source[-50:] for message in chat]
    turns = [(one.content, other.content) for one, other in pairwise(unseen) if one.role == "user" != other.role]
    columns = []
    with tempfile.TemporaryDirectory() as scratch:
        for size in drawers:
            fill(kept := (keep or Path(scratch)) / f"hook-{size}.duckdb", corpus.in_conversations(source), size)
            (folder := Path(scratch) / str(size)).mkdir()
            columns.append(measure(Path(shutil.copy(kept, folder)), turns[: COLD_RUNS + prompts], pause))
    rows = [[label, *(column[label] for column in columns)] for label in columns[0]]
    print_table(["", *(f"{size:,} drawers" for size in drawers)], rows)


if __name__ == "__main__":
    main()
