import json
import uuid
from datetime import UTC, datetime

from click.testing import CliRunner

from graphpalace import Palace
from graphpalace_plugins.agents.answering import answer
from graphpalace_plugins.agents.events import Event
from graphpalace_plugins.cli import main
from tests.support import said


class Agent:
    """Plays a coding agent: it sends events, and writes a transcript that may lag behind them."""

    PROMPT, STOP, REPLY = "UserPromptSubmit", "Stop", "last_assistant_message"

    def __init__(self, folder, session="s1", send=None):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.session, self.send = folder, session, send or run_hook
        self.transcript, self.conversation = folder / f"{session}.jsonl", f"{self.name}:{session}"
        self.spoken, self._unwritten, self._leaf, self._before_prompt = [], [], None, None
        self.begin()

    def event(self, name, **fields):
        place = {"session_id": self.session, "cwd": str(self.folder), "transcript_path": str(self.transcript)}
        return json.dumps({"hook_event_name": name, **place, **fields})

    def write(self, line):
        self._unwritten.append(json.dumps(line) + "\n")

    def say(self, role, text, **fields):
        before = self._leaf
        self.write_message(role, text, **fields)
        if role == "user":
            self._before_prompt = before, self._leaf, len(self.spoken)
        self.spoken.append((role, text))

    def rewind(self):
        """Take back the last turn."""
        self._leaf, prompt, count = self._before_prompt
        del self.spoken[count:]
        self.write_rewind(prompt)

    def write_rewind(self, prompt):
        """In a tree, the next line's parent tells it."""

    def flush(self):
        with self.transcript.open("a") as file:
            file.writelines(self._unwritten)
        self._unwritten = []

    def prompt(self, text):
        context = self.send(self.event(self.PROMPT, prompt=text))
        self.say("user", text)
        return context

    def stop(self):
        assert not self.send(self.event(self.STOP, **{self.REPLY: self.spoken[-1][1]}, stop_hook_active=False))

    def turn(self, prompt, reply):
        """The reply reaches the transcript only after Stop, as it often does."""
        context = self.prompt(prompt)
        self.flush()
        self.say("assistant", reply)
        self.stop()
        self.flush()
        return context

    def link(self):
        """The last line's id, and a new one."""
        parent, self._leaf = self._leaf, str(uuid.uuid4())
        return parent, self._leaf


def now():
    return datetime.now(UTC).isoformat()


class Claude(Agent):
    name = "claude-code"

    def begin(self):
        self.line("attachment", attachment={"type": "hook_success"})

    def line(self, kind, content=None, **fields):
        parent, id = self.link()
        place = {"uuid": id, "parentUuid": parent, "sessionId": self.session, "cwd": str(self.folder)}
        self.write({"type": kind, **place, "timestamp": now(), "message": {"role": kind, "content": content}, **fields})
        return id

    def write_message(self, role, text, **fields):
        self.line(role, text if role == "user" else [{"type": "text", "text": text}], **fields)

    def call(self, name, arguments, output, failed=False, **fields):
        id = f"toolu_{uuid.uuid4().hex}"
        self.line("assistant", [{"type": "tool_use", "id": id, "name": name, "input": arguments}])
        self.line("user", [{"type": "tool_result", "tool_use_id": id, "content": output, "is_error": failed}], **fields)

    def run(self, command, output):
        self.call("Bash", {"command": command}, output)


class Codex(Agent):
    name = "codex"

    def begin(self):
        self.line("session_meta", id=self.session, cwd=str(self.folder))

    def line(self, kind, **payload):
        self.write({"timestamp": now(), "type": kind, "payload": payload})

    def item(self, role, *texts, **fields):
        content = [{"type": "input_text", "text": text} for text in texts]
        self.line("response_item", type="message", role=role, content=content, **fields)

    def write_message(self, role, text):
        if role == "user":
            self.item(role, text)
        event = {"type": "UserMessage" if role == "user" else "AgentMessage", "content": text}
        self.line("event_msg", type="item_completed", item=event)
        if role != "user":
            self.item(role, text)

    def write_rewind(self, prompt):
        self.line("event_msg", type="thread_rolled_back", num_turns=1)

    def call(self, name, arguments, output):
        id = f"call_{uuid.uuid4().hex}"
        self.line("response_item", type="function_call", name=name, arguments=json.dumps(arguments), call_id=id)
        self.line("response_item", type="function_call_output", call_id=id, output=output)

    def run(self, command, output):
        self.call("exec_command", {"cmd": command}, f"Process exited with code 0\nOutput:\n{output}")


class Gemini(Agent):
    name = "gemini"
    PROMPT, STOP, REPLY = "BeforeAgent", "AfterAgent", "prompt_response"

    def begin(self):
        self.write({"sessionId": self.session, "projectHash": "0" * 64, "startTime": now()})
        self.line("user", [{"text": f"<session_context>\n- **Workspace Directories:**\n  - {self.folder}\n"}])

    def line(self, kind, content, **fields):
        self.write(line := {"id": self.link()[1], "timestamp": now(), "type": kind, "content": content, **fields})
        return line

    def write_message(self, role, text):
        if role == "user":
            return self.line("user", [{"text": text}, {"text": "<hook_context>- a &lt;memory&gt;</hook_context>"}])
        return self.line("gemini", text)

    def write_rewind(self, prompt):
        self.write({"$rewindTo": prompt})

    def call(self, name, arguments, output):
        call = {"id": uuid.uuid4().hex, "name": name, "args": arguments, "status": "scheduled"}
        result = [{"functionResponse": {"response": {"output": output}}}]
        line = self.line("gemini", "", toolCalls=[call])
        for _ in range(2):
            self.write(line | {"toolCalls": [call | {"status": "success", "result": result}]})
        self.line("user", result)

    def run(self, command, output):
        self.call("run_shell_command", {"command": command}, f"Output: {output}")

    def compress(self, kept):
        """Put a summary and copies of the last messages in the place of all."""
        self.flush()
        lines = map(json.loads, self.transcript.read_text().splitlines())
        old = [line["id"] for line in lines if "id" in line]
        summary = [("user", "They talked."), ("assistant", "Got it. Thanks for the additional context!")]
        for role, text in (*summary, *self.spoken[-kept:]):
            self.line("user" if role == "user" else "gemini", [{"text": text}])
        self.write({"$patch": {"removeIds": old}})


class Pi(Agent):
    name = "pi"

    def begin(self):
        self.write({"type": "session", "version": 3, "id": self.session, "timestamp": now(), "cwd": str(self.folder)})

    def line(self, kind, **fields):
        parent, id = self.link()
        self.write({"type": kind, "id": id[:8], "parentId": parent and parent[:8], "timestamp": now(), **fields})

    def write_message(self, role, text):
        self.line("message", message={"role": role, "content": [{"type": "text", "text": text}]})

    def run(self, command, output):
        call = {"type": "toolCall", "id": uuid.uuid4().hex, "name": "bash", "arguments": {"command": command}}
        self.line("message", message={"role": "assistant", "content": [call]})
        self.line("message", message={"role": "toolResult", "toolCallId": call["id"], "content": output})

    def memory(self, enabled):
        self.line("custom", customType="graphpalace", data={"enabled": enabled})


AGENTS = (Claude, Codex, Gemini, Pi)


def run_hook(event, *options):
    result = CliRunner().invoke(main, ["hook", *options], input=event)
    assert (result.exit_code, result.stderr) == (0, "")
    if not result.stdout:
        return ""
    output = json.loads(result.stdout)["hookSpecificOutput"]
    assert output["hookEventName"] == json.loads(event)["hook_event_name"]
    return output["additionalContext"]


def straight_to(palace, agent="claude-code", **options):
    return lambda event: answer(Event.parse(event, agent), palace, "shop", **options)


def stored(conversation="claude-code:s1"):
    with Palace() as palace:
        return said(palace, conversation)
