"""Runs and proposals as users meet them: beside a writer, on the command line and as tools."""

import json
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from click.testing import CliRunner

from graphpalace import InputError, Palace
from graphpalace.swarm.swarm import Swarm
from graphpalace_plugins.cli import main
from graphpalace_plugins.tools import SERVER_TOOLS
from tests.archive.test_export import stored
from tests.support import WordEmbedder

TOOLS = {tool.name: tool for tool in SERVER_TOOLS}
TOPICS = {
    "ferry": "The ferry to the island leaves the north pier at six and takes cars",
    "choir": "Our choir rehearses the requiem in the library every second Tuesday",
    "boiler": "A plumber will service the old boiler before winter for ninety pounds",
}


def furnish(palace):
    for room, text in TOPICS.items():
        palace.add_many([text, f"{text}.", f"Ask Ben about the {room}"], wing="home", room=room)
    for city in ("Oslo", "Rome"):
        palace.facts.add("Ana", "lives_in", city, exclusive=True)
    return palace


@pytest.fixture
def on_disk():
    with Palace(embedder=WordEmbedder()) as palace:
        yield furnish(palace)


def run(*words, code=0):
    result = CliRunner().invoke(main, words, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return json.loads(result.stdout) if "--json" in words else result.output


def test_a_run_changes_no_memory_and_no_result(palace):
    def state():
        tables = {name: rows for name, rows in stored(palace).items() if name not in ("proposals", "marks")}
        hits = [palace.search(f"when is the {room}") for room in TOPICS]
        return tables, hits, palace.facts.timeline(), palace.tunnels.list(), palace.tunnels.halls(), palace.wake_up()

    furnish(palace)
    before = state()
    assert palace.swarm.dream().proposed == len(palace.swarm.proposals()) >= 4
    assert state() == before
    for proposal in palace.swarm.proposals():
        palace.swarm.dismiss(proposal.id)
    assert palace.swarm.dream(seed=1).proposed == 0 and state() == before


def test_two_runs_beside_a_live_writer(on_disk):
    done, kept = threading.Event(), []

    def write():
        with Palace(embedder=WordEmbedder()) as palace:
            while not done.is_set() or len(kept) < 5:
                kept.append(palace.add(f"Entry {len(kept)} of the log", wing="work", room="log").id)
                palace.delete(palace.add(f"{TOPICS['ferry']}!", wing="home", room="ferry").id)

    def dream(first_seed):
        with Palace(embedder=WordEmbedder()) as palace:
            for seed in range(first_seed, first_seed + 3):
                palace.swarm.dream(seed=seed)

    with ThreadPoolExecutor() as pool:
        writing = pool.submit(write)
        try:
            list(pool.map(dream, (0, 10)))
        finally:
            done.set()
        writing.result()
    assert on_disk.count() == 9 + len(kept)
    proposals = on_disk.swarm.proposals()
    assert len(proposals) >= 4 and len(stored(on_disk)["proposals"]) == len({each.id for each in proposals})


def test_a_time_limit_stops_a_run(palace):
    furnish(palace)
    assert palace.swarm.dream(max_seconds=1e-9).reason == "stopped"
    assert palace.swarm.dream(max_seconds=600, stop=lambda: True).reason == "stopped"
    assert palace.swarm.dream(max_seconds=600).reason != "stopped"


def test_from_dream_to_decision_on_the_command_line(on_disk):
    assert "graphpalace dream" in run("proposals", "list")
    report = run("dream", "--strategy", "full", "--seed", "3", "--budget", "100000", "--json")
    assert (report["strategy"], report["seed"], report["budget"]) == ("full", 3, 100_000)
    assert TOPICS["choir"] in run("proposals", "list") and "--offset 1" in run("proposals", "list", "--limit", "1")
    (conflict,) = run("proposals", "list", "--kind", "conflict", "--json")
    assert "which fact to keep" in run("proposals", "apply", conflict["id"], code=2)
    assert "second (kept)" in run("proposals", "apply", conflict["id"], "--keep", "second", "--retract")
    assert [fact.id for fact in on_disk.facts.timeline()] == [conflict["second"]["id"]]
    duplicate = on_disk.swarm.proposals(kind="duplicate")[0]
    run("proposals", "dismiss", duplicate.id)
    assert [each["id"] for each in run("proposals", "list", "--status", "dismissed", "--json")] == [duplicate.id]
    assert len(run("proposals", "list", "--status", "all", "--json")) == report["proposed"]
    assert "No proposal has the id" in run("proposals", "dismiss", "nothing", code=3)
    assert run("dream").startswith("0 new proposals")
    assert "was stopped" in run("dream", "--strategy", "full", "--max-seconds", "1e-9")


def test_an_empty_page_gives_advice_that_helps(on_disk):
    on_disk.swarm.dream()
    assert run("proposals", "list", "--limit", "0") == "There are some. Raise --limit.\n"
    assert run("proposals", "list", "--status", "dismissed") == "No dismissed proposal was found.\n"
    assert run("proposals", "list", "--offset", "99") == "The list ends before --offset 99. Use a smaller one.\n"


def test_each_side_of_a_duplicate_shows_its_place_and_its_pin(on_disk):
    on_disk.swarm.dream()
    duplicate = on_disk.swarm.proposals(kind="duplicate")[0]
    on_disk.update(duplicate.second.id, wing="blog", room="notes", pinned=True)
    shown = TOOLS["list_proposals"].call(on_disk, {"kind": "duplicate"})["proposals"][0]
    places = [(shown[side]["wing"], shown[side]["room"], shown[side]["pinned"]) for side in ("first", "second")]
    assert places == [("home", duplicate.first.room, False), ("blog", "notes", True)]
    assert "blog/notes  pinned" in run("proposals", "list", "--kind", "duplicate")
    assert "is pinned and is in another wing" in run("proposals", "apply", duplicate.id, code=2)
    assert "[blog/notes, pinned]" in run("proposals", "apply", duplicate.id, "--keep", "second")


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 0)])
def test_a_signal_stops_a_run_and_its_finds_are_kept(on_disk, monkeypatch, number, code):
    dream, asked = Swarm.dream, []

    def signalled_midway(*arguments, stop, **options):
        def signal_then_ask():
            asked.append(True)
            if len(asked) == midway:
                signal.raise_signal(number)
            return stop()

        return dream(*arguments, stop=signal_then_ask, **options)

    furnish(on_disk.for_tenant("trial")).swarm.dream(strategy="full", stop=lambda: asked.append(True))
    midway = len(asked) - 1
    asked.clear()
    monkeypatch.setattr(Swarm, "dream", signalled_midway)
    usual = signal.signal(number, signal.default_int_handler)  # a background job inherits "ignore"
    try:
        report = run("dream", "--strategy", "full", "--json", code=code)
        assert signal.getsignal(number) is signal.default_int_handler
    finally:
        signal.signal(number, usual)
    assert report["reason"] == "stopped" and report["proposed"] == len(on_disk.swarm.proposals()) > 0


def test_the_tools_are_bounded(palace):
    furnish(palace).add_many(["Stir the pot. " * 100, "Stir the pot. " * 100 + "!"], wing="home", room="soup")
    report = TOOLS["dream"].call(palace, {"budget": 50_000, "seed": 4})
    assert (report["budget"], report["seed"]) == (50_000, 4)
    with pytest.raises(InputError, match="budget"):
        TOOLS["dream"].call(palace, {"budget": 10**7 + 1})
    pages, offset = [], 0
    while offset is not None:
        page = TOOLS["list_proposals"].call(palace, {"limit": 2, "offset": offset})
        pages, offset = pages + page["proposals"], page.get("next_offset")
    assert [each["id"] for each in pages] == [each.id for each in palace.swarm.proposals()]
    assert max(len(quote["content"]) for each in pages for quote in each["first"]["evidence"]) == 400
