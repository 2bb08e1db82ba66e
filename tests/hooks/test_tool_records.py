"""What is recorded of a turn's calls."""

from graphpalace import Message
from graphpalace_plugins.hooks import Session
from graphpalace_plugins.hooks.tool_use import ToolUse, tool_records


def bash(command, output="", failed=False):
    return ToolUse(f"call {command} {output}"[:80], "Bash", {"command": command}, output, failed)


def edit(path):
    return ToolUse(f"edit {path}", "Edit", {"file_path": path, "new_string": "the new text"}, "Updated.", False)


def texts(*uses):
    return [record.content for record in tool_records(uses)]


def test_a_failure_is_recorded_with_what_fixed_it():
    missing = "Exit code 1\ncollecting\nE   ModuleNotFoundError: No module named 'shop'\n1 error in 0.1s"
    assert texts(bash("ls"), bash("pytest", missing, True), edit("conftest.py"), bash("uv run pytest 2>&1 | tail")) == [
        "Failed: `pytest` with \"ModuleNotFoundError: No module named 'shop'\".",
        "Edited `conftest.py`.",
        "Worked to run the tests: `uv run pytest`. `pytest` had failed with "
        "\"ModuleNotFoundError: No module named 'shop'\". Fixed by editing `conftest.py`.",
    ]


def test_a_session_keeps_records_only_if_asked_to(palace):
    turn = [Message("user", "build it"), *tool_records([bash("make build")])]
    assert [drawer.role for drawer in Session(palace).record_messages(turn)] == ["user"]
    chat = Session(palace, conversation="on", tool_use=True)
    assert [drawer.role for drawer in chat.record_history(turn)] == ["user", "tool"]
    assert chat.record_history(turn) == []
