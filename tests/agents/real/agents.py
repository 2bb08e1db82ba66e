"""Run each real agent without its screen: in a scratch home, with a made-up key, and with no way out of loopback."""

import json
import os
import re
import subprocess
import sysconfig
from dataclasses import dataclass
from pathlib import Path

from huggingface_hub.constants import HF_HUB_CACHE

from tests.agents.real.model import Call, ScriptedModel

FOLDERS = os.environ.get("GRAPHPALACE_TEST_AGENTS", "")


@dataclass
class Machine:
    """A user's home, with one repository in it."""

    home: Path
    model: ScriptedModel

    def __post_init__(self):
        self.project, self.palace = self.home / "shop", self.home / "memory" / "palace.duckdb"
        self.project.mkdir(parents=True)
        self.environment = {
            "HOME": str(self.home),
            "PATH": os.pathsep.join([FOLDERS, sysconfig.get_path("scripts"), os.defpath]),
            "PYTHONPATH": os.environ.get("PYTHONPATH", ""),
            "HF_HUB_CACHE": HF_HUB_CACHE,
            "HF_HUB_OFFLINE": "1",
            "HTTPS_PROXY": self.model.url,  # which refuses to be one
            "NO_PROXY": "127.0.0.1",
        }
        self.run("git", "init")

    def write(self, name, content):
        (self.home / name).parent.mkdir(parents=True, exist_ok=True)
        (self.home / name).write_text(content if isinstance(content, str) else json.dumps(content))

    def run(self, *words):
        ended = subprocess.run(
            words, env=self.environment, cwd=self.project, input="", capture_output=True, text=True, timeout=180
        )
        assert ended.returncode == 0, ended.stdout + ended.stderr
        return ended

    def graphpalace(self, *words):
        return self.run("graphpalace", "--palace", self.palace, *words).stdout

    def stored(self):
        return sorted(drawer["content"] for drawer in json.loads(self.graphpalace("list", "--json")))


class Agent:
    def __init__(self, machine):
        self.machine, self.model = machine, machine.model
        self.configure(machine, machine.model.url)

    def set_up(self, *options):
        self.machine.graphpalace("setup", self.name, *options)
        return self

    def say(self, prompt, *replies, resume=False):
        """Run one turn, and return its last request as text."""
        self.model.requests.clear()
        self.model.replies.extend(replies)
        self.ended = self.machine.run(*self.words(resume), prompt)
        assert not self.model.replies, self.ended
        return json.dumps(self.model.requests[-1:])

    def call(self, tool, **arguments):
        return Call(self.prefix + tool, arguments)

    def memory_tools(self):
        return {name.removeprefix(self.prefix) for name in self.tools() if name.startswith(self.prefix)}

    def tools(self):
        return [tool["name"] for tool in self.model.requests[-1]["tools"]]

    def compact(self):
        """A turn that seems to fill the window, and one after it."""
        self.model.tokens = 125_000
        self.say("Now think of something else entirely.", "I thought of the sea. " * 20, resume=True)
        self.model.tokens = 100
        self.say("Thanks.", resume=True)


class ClaudeCode(Agent):
    name, program, transcripts, prefix = "claude-code", "claude", ".claude/projects", "mcp__graphpalace__"

    def configure(self, machine, url):
        machine.environment |= {
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": "made-up",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_TELEMETRY": "1",
            "DISABLE_AUTOUPDATER": "1",
            "CLAUDE_CODE_MCP_STARTUP_WAIT_MS": "60000",  # no user is typing while the server starts
        }

    def words(self, resume):
        allowed = ["--permission-mode", "default", "--allowedTools", f"{self.prefix}*,Bash"]
        return ["claude", *allowed, *(["--continue"] if resume else []), "--print"]

    def tools(self):
        """It may only name a server's tools, and fetch a schema when the model asks."""
        return re.findall(rf"{self.prefix}\w+", json.dumps(self.model.requests[-1]))

    def shell(self, command):
        return Call("Bash", {"command": command})

    def compact(self):
        self.say("Now think of something else entirely.", "I thought of the sea.", resume=True)
        self.say("/compact", "<summary>We talked.</summary>", resume=True)


class Codex(Agent):
    name, program, transcripts, prefix = "codex", "codex", ".codex/sessions", "mcp__graphpalace"

    def configure(self, machine, url):
        machine.environment["MADE_UP_KEY"] = "made-up"
        settings = f"""\
model = "scripted"
model_provider = "scripted"
model_auto_compact_token_limit = 100000
check_for_update_on_startup = false
mcp_optional_startup_grace_ms = 60000
analytics.enabled = false
features = {{ plugins = false, apps = false }}

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
env_key = "MADE_UP_KEY"
"""
        machine.write(".codex/config.toml", settings)

    def words(self, resume):
        # A user trusts the hooks on Codex's first screen. This is its flag for runs that have no screen.
        unasked = ["--dangerously-bypass-hook-trust", "--sandbox", "danger-full-access"]
        return ["codex", "exec", *unasked, *(["resume", "--last"] if resume else [])]

    def call(self, tool, **arguments):
        return Call(tool, arguments, namespace=self.prefix)

    def tools(self):
        groups = self.model.requests[-1]["tools"]
        return [group["name"] + tool["name"] for group in groups for tool in group.get("tools", [])]

    def shell(self, command):
        return Call("exec_command", {"cmd": command})


class Gemini(Agent):
    name, program, transcripts, prefix = "gemini", "gemini", ".gemini/tmp/shop/chats", "mcp_graphpalace_"

    def configure(self, machine, url):
        machine.environment |= {
            "GOOGLE_GEMINI_BASE_URL": url,
            "GEMINI_API_KEY": "made-up",
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
        }
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        }
        machine.write(".gemini/settings.json", f"// The user's own\n{json.dumps(settings, indent=2)}\n")

    def words(self, resume):
        return ["gemini", "--model", "gemini-2.5-pro", "--yolo", *(["--resume", "latest"] if resume else []), "-p"]

    def tools(self):
        return [tool["name"] for group in self.model.requests[-1]["tools"] for tool in group["functionDeclarations"]]

    def shell(self, command):
        return Call("run_shell_command", {"command": command})


class Pi(Agent):
    name, program, transcripts, prefix = "pi", "pi", ".pi/agent/sessions", "mcp__graphpalace__"

    def configure(self, machine, url):
        machine.environment |= {"PI_OFFLINE": "1", "PI_TELEMETRY": "0"}
        models = [{"id": "scripted", "contextWindow": 128_000}]
        provider = {"baseUrl": url, "api": "anthropic-messages", "apiKey": "made-up", "models": models}
        machine.write(".pi/agent/models.json", {"providers": {"scripted": provider}})
        settings = {"defaultProvider": "scripted", "defaultModel": "scripted", "compaction": {"keepRecentTokens": 10}}
        machine.write(".pi/agent/settings.json", settings)

    def words(self, resume):
        return ["pi", *(["--continue"] if resume else []), "--print"]

    def shell(self, command):
        return Call("bash", {"command": command})


AGENTS = [ClaudeCode, Codex, Gemini, Pi]
