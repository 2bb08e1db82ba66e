import json
import uuid

from click.testing import CliRunner

from graphpalace import Palace
from graphpalace_plugins.agents.answering import answer
from graphpalace_plugins.agents.events import Event
from graphpalace_plugins.cli import main
from tests.support import said


class Claude:
    """Plays Claude Code: it sends events, and writes a transcript that may lag behind them."""

    def __init__(self, folder, session="s1", send=None):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.session, self.send = folder, session, send or run_hook
        self.transcript = folder / f"{session}.jsonl"
        self.spoken, self._unwritten = [], []

    def event(self, name, **fields):
        place = {"session_id": self.session, "cwd": str(self.folder), "transcript_path": str(self.transcript)}
        return json.dumps({"hook_event_name": name, **place, **fields})

    def say(self, role, text, **fields):
        content = text if role == "user" else [{"type": "text", "text": text}]
        line = {"type": role, "uuid": str(uuid.uuid4()), "sessionId": self.session, "cwd": str(self.folder), **fields}
        self._unwritten.append(json.dumps({**line, "message": {"role": role, "content": content}}) + "\n")
        self.spoken.append((role, text))

    def flush(self):
        with self.transcript.open("a") as file:
            file.writelines(self._unwritten)
        self._unwritten = []

    def prompt(self, text):
        context = self.send(self.event("UserPromptSubmit", prompt=text))
        self.say("user", text)
        return context

    def stop(self):
        assert not self.send(self.event("Stop", last_assistant_message=self.spoken[-1][1], stop_hook_active=False))

    def turn(self, prompt, reply):
        """The reply reaches the transcript only after Stop, as it often does."""
        context = self.prompt(prompt)
        self.flush()
        self.say("assistant", reply)
        self.stop()
        self.flush()
        return context


def run_hook(event, *options):
    result = CliRunner().invoke(main, ["hook", *options], input=event)
    assert (result.exit_code, result.stderr) == (0, "")
    if not result.stdout:
        return ""
    output = json.loads(result.stdout)["hookSpecificOutput"]
    assert output["hookEventName"] == json.loads(event)["hook_event_name"]
    return output["additionalContext"]


def straight_to(palace):
    return lambda event: answer(Event.parse(event), palace, "shop", only_wing=False)


def stored(conversation="claude-code:s1"):
    with Palace() as palace:
        return said(palace, conversation)
