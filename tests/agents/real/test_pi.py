"""pi's `/memory` command, in one process that is driven as its screen would drive it."""

import json
import subprocess
import threading
from contextlib import contextmanager

from tests.agents.real.agents import Pi
from tests.agents.real.test_agents import ASKED, NOTED, TOLD


@contextmanager
def running(machine, *options):
    """Gives a function that sends a line or another command, and returns the notices that the user is shown."""

    def send(line, *replies, kind="prompt"):
        machine.model.replies.extend(replies)
        print(json.dumps({"type": kind, "message": line}), file=pi.stdin, flush=True)
        notices, last = [], "response" if kind != "prompt" or line.startswith("/") else "agent_settled"
        while (record := json.loads(pi.stdout.readline()))["type"] != last:
            assert record["type"] != "extension_error" and record.get("success", True), record
            notices += [record["message"]] if record.get("method") == "notify" else []
        return "\n".join(notices)

    words, pipe = ["pi", "--mode", "rpc", *options], subprocess.PIPE
    with subprocess.Popen(
        words, env=machine.environment, cwd=machine.project, stdin=pipe, stdout=pipe, text=True
    ) as pi:
        (watchdog := threading.Timer(180, pi.kill)).start()
        try:
            yield send
        finally:
            pi.communicate()
            watchdog.cancel()


def last_request(machine):
    return json.dumps(machine.model.requests[-1])


def test_status_and_search(machine):
    Pi(machine).set_up()
    with running(machine) as send:
        send(TOLD, NOTED)
        assert "Memory is on" in (status := send("/memory status")) and "2 drawers" in status
        assert TOLD in send("/memory search --tangerine; touch made $(touch made)")
        assert "Use /memory" in send("/memory search") and "Use /memory" in send("/memory sideways")
        send("", kind="new_session")
        send(ASKED)
    assert TOLD in last_request(machine) and not (machine.project / "made").exists()


def test_while_off_nothing_is_stored_or_recalled(machine):
    agent = Pi(machine).set_up()
    agent.say(TOLD, NOTED)
    with running(machine) as send:
        assert "Memory is off" in send("/memory off")
        send(ASKED, agent.call("kg_add", subject="Ana", predicate="likes", object="figs"), "I cannot say.")
        assert TOLD not in last_request(machine) and "turned memory off" in last_request(machine)
    with running(machine, "--continue") as send:
        assert "Memory is off" in send("/memory")
        send("My salary is a secret.", "It is safe.")
        assert "Memory is on" in send("/memory on")
        send(f"Now: {ASKED}", agent.call("kg_add", subject="Ana", predicate="likes", object="plums"), "That one.")
        assert TOLD in last_request(machine)
    machine.graphpalace("import", machine.home / agent.transcripts)
    assert machine.stored() == sorted([TOLD, NOTED, f"Now: {ASKED}", "That one."])
    facts = machine.graphpalace("export", "-")
    assert "plums" in facts and "figs" not in facts


def test_without_the_program_the_chat_goes_on(machine):
    agent = Pi(machine).set_up()
    extension = machine.home / ".pi/agent/extensions/graphpalace.ts"
    extension.write_text(extension.read_text().replace('"start": ["', '"start": ["/gone'))
    agent.say(TOLD, NOTED)
    assert "was not found" in agent.ended.stderr and NOTED in agent.ended.stdout
