"""What is recorded of a turn's calls."""

import json

import pytest

from graphpalace_plugins.hooks.tool_use import ToolUse, tool_records
from graphpalace_plugins.tools import ALL_TOOLS, SERVER_TOOLS

NO_MODULE = "ModuleNotFoundError: No module named 'shop'"
TOKEN = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"


def bash(command, output="", failed=False):
    return ToolUse(f"{command} {output}"[:80], "Bash", {"command": command}, output, failed)


def edit(path):
    return ToolUse(f"edit {path}", "Edit", {"file_path": path, "new_string": "the new text"}, "Updated.", False)


def use(name, arguments, output="", failed=None):
    return ToolUse("call_1", name, arguments, output, failed)


def texts(*uses):
    return [record.content for record in tool_records(uses)]


def test_a_failure_is_recorded_with_what_fixed_it():
    failure = bash("pytest", f"Exit code 1\ncollecting\nE   {NO_MODULE}\n1 error in 0.1s", True)
    assert texts(bash("ls"), failure, failure, edit("a.py"), bash("uv sync"), edit("b.py"), bash("uv run pytest")) == [
        f'To run the tests, `pytest` failed with "{NO_MODULE}".',
        "Edited `a.py`, `b.py`.",
        "To install the dependencies, `uv sync` worked.",
        f'To run the tests, `uv run pytest` worked. `pytest` had failed with "{NO_MODULE}". '
        "Fixed by editing `a.py`, `b.py` and running `uv sync`.",
    ]


def test_an_unrelated_success_is_no_fix():
    uses = bash("git push", "fatal: no upstream", True), bash("git commit -m x"), bash("make lint")
    assert texts(*uses)[1:] == ["`git commit -m x` worked.", "To lint, `make lint` worked."]


def test_a_changed_command_is_a_fix():
    uses = bash("git push", "fatal: no upstream", True), bash("git push -u origin topic")
    assert texts(*uses)[1] == '`git push -u origin topic` worked. `git push` had failed with "fatal: no upstream".'


def test_later_calls_change_no_record_but_the_list_of_files():
    uses = [bash("make", "error: no", True), edit("a.c"), bash("make"), edit("b.c"), bash("make", "error: oh", True)]
    final = {record.id: record.content for record in tool_records(uses)}
    for length in range(len(uses)):
        for record in tool_records(uses[:length]):
            assert final[record.id] == record.content or record.content == "Edited `a.c`."


NOT_FOUND = "/bin/bash: line 1: mkae: command not found"


@pytest.mark.parametrize(
    "call",
    [
        use("Bash", {"command": "mkae"}, f"Exit code 127\n{NOT_FOUND}", True),
        use("bash", {"command": "mkae"}, f"{NOT_FOUND}\n\n\nCommand exited with code 127"),
        use("exec_command", '{"cmd": "mkae"}', f"Chunk ID: 5\nProcess exited with code 127\nOutput:\n{NOT_FOUND}\n"),
        use("shell", {"command": ["bash", "-lc", "mkae"]}, json.dumps({"output": NOT_FOUND, "exit_code": 127})),
        use("run_shell_command", {"command": "mkae"}, f"<untrusted_context>\nOutput: {NOT_FOUND}\nExit Code: 127\n"),
        use("terminal", {"commands": ["mkae"]}, NOT_FOUND),
        bash("mkae 2>&1 | tail -5", NOT_FOUND),
    ],
    ids=lambda call: call.name,
)
def test_every_agents_shell(call):
    assert texts(call) == [f'`mkae` failed with "{NOT_FOUND}".']


PATCH = "*** Begin Patch\n*** Update File: a.py\n@@\n-one\n+two\n*** End Patch"


@pytest.mark.parametrize(
    "call",
    [
        use("Write", {"file_path": "a.py", "content": "two"}),
        use("MultiEdit", {"file_path": "a.py", "edits": []}),
        use("replace", {"file_path": "a.py", "old_string": "one", "new_string": "two"}),
        use("write_file", {"file_path": "a.py", "content": "two"}),
        use("edit", {"path": "a.py", "edits": [{"oldText": "one", "newText": "two"}]}),
        use("str_replace_based_edit_tool", {"command": "create", "path": "a.py", "file_text": "two"}),
        use("apply_patch", PATCH),
        use("shell", {"command": ["apply_patch", PATCH]}),
        use("exec_command", {"cmd": f"apply_patch <<'E'\n{PATCH}\nE"}),
        bash("cat > a.py <<'E'\nmake two\nE"),
        bash("echo 'two; make' >> a.py"),
        bash("sed -i 's/one/two/' a.py"),
    ],
    ids=lambda call: call.name,
)
def test_every_agents_edit(call):
    assert texts(call) == ["Edited `a.py`."]


@pytest.mark.parametrize(
    "call",
    [
        *(use(name, {"path": "a.py"}) for name in ("Read", "Glob", "read_many_files", "list_directory", "WebFetch")),
        *(use(name, {"todos": ["a"]}) for name in ("TodoWrite", "write_todos", "update_plan", "AskUserQuestion")),
        use("str_replace_based_edit_tool", {"command": "view", "path": "a.py"}),
        bash("cd src && ls -la; rg -n 'make|test' . | head; git --no-pager diff; sed -n 1,9p a.py"),
        bash("grep x a.py", "Exit code 1", True),
        bash("python - <<'E'\nprint(1)\nE"),
        bash("python3 -c 'print(1)'"),
        bash("uv run graphpalace --palace p add 'I am allergic to nuts'"),
        bash("make", "The user doesn't want to proceed with this tool use.", True),
        bash("make", "[Old tool result content cleared]"),
        use("Edit", {"file_path": "a.py"}, "String to replace not found", True),
    ],
    ids=lambda call: call.name,
)
def test_what_is_not_worth_a_record(call):
    assert texts(call) == []


@pytest.mark.parametrize("prefix", ["", "mcp__graphpalace__", "mcp__notes__", "notes."])
def test_the_palaces_own_tools_are_never_recorded(prefix):
    calls = [use(prefix + tool.name, {"name": "nuts"}, "Error: nuts") for tool in (*ALL_TOOLS, *SERVER_TOOLS)]
    assert [call.name for call in calls if texts(call)] == []


def test_an_applications_own_tool_is_recorded_without_its_contents():
    arguments = {"to": "ana", "copies": 2, "body": "Hello", "password": "Plum-Otter-77", "rows": [1], "cc": "x" * 99}
    call = 'send_mail(to="ana", copies=2, body=…, password="[REDACTED secret]", rows=…, cc=…)'
    assert texts(use("send_mail", arguments, '{"error": "mailbox is full"}')) == [
        f'`{call}` failed with "mailbox is full".'
    ]


@pytest.mark.parametrize(
    ("command", "shown"),
    [
        ("cd web && ls && CI=1 npm run x 2>&1 | tail -20; echo done", "cd web && CI=1 npm run x"),
        ("source .venv/bin/activate\nmake \\\n  all", "source .venv/bin/activate && make all"),
        ("echo hunter2 | docker login --password-stdin", "… | docker login --password-stdin"),
        ("psql shop <<SQL\nselect 'row';\nSQL", "psql shop <<SQL"),
        ("git commit -m \"$(cat <<'EOF'\nIt's a test\nEOF\n)\"", "git commit -m \"$(cat <<'EOF' )\""),
    ],
)
def test_a_command_is_shown_without_what_looks_or_feeds(command, shown):
    assert texts(bash(command, "OK")) == [f"`{shown}` worked."]


@pytest.mark.parametrize(
    ("output", "line"),
    [
        ("Traceback (most recent call last):\n  File 'a.py'\n    raise KeyError(x)\nKeyError: 'id'", "KeyError: 'id'"),
        ("a.c:3:1: error: expected ';'\n  3 | int x\nmake: *** [a.o] Error 1", "a.c:3:1: error: expected ';'"),
        ("\x1b[31merror[E0432]\x1b[0m: unresolved import\nerror: could not compile", "error[E0432]: unresolved import"),
        ('npm error Missing script: "x"\nnpm error\nnpm error See a log', 'npm error Missing script: "x"'),
        ("ok a\n--- FAIL: TestCart (0.00s)\nFAIL", "--- FAIL: TestCart (0.00s)"),
        ("    except OSError as error:\n        log('not found')\nE   assert 1 == 2\n1 failed", "assert 1 == 2"),
    ],
)
def test_the_telling_line(output, line):
    assert texts(bash("./go", output, True)) == [f'`./go` failed with "{line}".']


def test_other_output_is_not_quoted():
    assert texts(bash("./go", "Dear Ana,\nthe results are in.", True)) == ["`./go` failed."]


def test_tests_that_pass_may_log_errors():
    assert "worked" in texts(bash("pytest | tail", "ERROR: retrying\n12 passed in 1s"))[0]
    assert "failed" in texts(bash("pytest | tail", "1 failed, 11 passed in 1s"))[0]


HIDERS = ["2>&1 | tail -5", "| head -9", "| grep -v x", "| tee log", "| xcpretty", "|| true", "; echo done", "; ./x"]


@pytest.mark.parametrize("hider", HIDERS)
@pytest.mark.parametrize(
    "output",
    [
        "Finished in 2s\n12 examples, 3 failures",
        "[INFO] BUILD FAILURE",
        "BUILD FAILED in 3s\n4 actionable tasks: 4 executed",
        "12 tests, 1 failure",
        "FAILURES!\nTests: 5, Assertions: 9, Failures: 2.",
        " ERR_PNPM_NO_SCRIPT  Missing script: test",
        "Tests:       1 failed, 5 passed, 6 total",
    ],
)
def test_a_failure_shows_through_a_hidden_status(hider, output):
    (record,) = texts(bash(f"./go {hider}", output))
    assert "` failed with " in record


@pytest.mark.parametrize("hider", HIDERS)
@pytest.mark.parametrize("output", ["", "Zwei Prüfungen sind gescheitert", "3 passed, and 2 did not", "not ok 4"])
def test_a_hidden_status_is_no_success(hider, output):
    (record,) = texts(bash(f"./go {hider}", output))
    assert record.endswith("` ran, with an unknown result.")


@pytest.mark.parametrize(
    ("command", "output", "ending"),
    [
        ("./go | head -50", "12 examples, 0 failures", "worked."),
        ("./go | tail", "Tests run: 5, Failures: 0, Errors: 0\n[INFO] BUILD SUCCESS", "worked."),
        ("./go | tail", "Failed: 0, Passed: 12, Skipped: 0", "worked."),
        ("./go | tail", "test result: ok. 4 passed; 0 failed", "worked."),
        ("./go | tail", "ok  shop/cart 0.2s", "worked."),
        ("./go | head -1", "ok  shop/cart 0.2s", "unknown result."),
        ("./go | tail && ./x", "", "unknown result."),
        ("set -euo pipefail; ./go | tail; echo done", "", "worked."),
        ("./go && echo done", "", "worked."),
    ],
)
def test_a_success_needs_a_status_or_words_that_say_so(command, output, ending):
    (record,) = texts(bash(command, output))
    assert record.endswith(ending)


@pytest.mark.parametrize(
    ("purpose", "commands"),
    [
        (
            "delete or undo something",
            "kubectl delete namespace dev, aws s3 sync ./out s3://a --delete, npx prisma migrate reset --force, "
            "rails db:drop db:migrate, php artisan migrate:fresh, terraform apply -destroy, git push -f, dropdb test, "
            "alembic downgrade base, docker compose down -v && docker compose up, psql -c 'DROP TABLE a', "
            "rm -rf data && npm test, kubectl scale deploy api --replicas=0, npm run test:reset-db",
        ),
        (
            "",
            "kubectl create namespace dev, aws s3 sync a s3://b, dbt run --target dev, ssh dev, git commit -m 'drop x'",
        ),
        ("build", "cmake --build out, ./gradlew assembleDebug, rm -rf dist && npm run build, docker buildx build ."),
        (
            "run the tests",
            "pytest -k delete, uv run --frozen pytest tests/test_delete.py, python -m pytest, ./mvnw -q verify, "
            "docker compose run --rm web pytest, ./gradlew --no-daemon jvmTest, vendor/bin/sail artisan test",
        ),
        ("start the dev server", "pnpm --filter web dev, uvx --with x mkdocs serve, python manage.py runserver 8001"),
    ],
)
def test_a_purpose_is_read_from_the_job_and_not_from_what_it_names(purpose, commands):
    for command in commands.split(", "):
        assert texts(bash(command)) == [f"To {purpose}, " * bool(purpose) + f"`{command}` worked."]


def test_what_destroys_is_not_named_as_a_fix():
    uses = bash("prisma migrate dev", "Error: drift", True), bash("prisma migrate reset"), bash("prisma migrate dev")
    assert texts(*uses)[2].endswith('It had failed with "Error: drift". Fixed by deleting or undoing something.')


@pytest.mark.parametrize("key", ["workdir", "cwd", "dir_path", "directory", "working_directory"])
def test_the_folder_of_a_command_is_part_of_it(key):
    at_root = use("shell", {"command": "npm test", key: "."}, "npm error enoent", True)
    assert texts(at_root, use("shell", {"command": "npm test", key: "my web"}, "4 passed", False))[1] == (
        "To run the tests, `cd 'my web' && npm test` worked. `npm test` had failed with \"npm error enoent\"."
    )
    assert texts(use("shell", {"command": "ls", key: "web"})) == []


def test_a_command_that_goes_on_is_recorded_by_its_end_unless_it_serves():
    tests = use("exec_command", {"cmd": "cargo test"}, "Process running with session ID 7\nOutput:\n")
    server = use("exec_command", {"cmd": "npm run dev"}, "Process running with session ID 8\nOutput:\nready")
    ended = use("write_stdin", {"session_id": 7, "chars": ""}, "Process exited with code 0\nOutput:\nok")
    stopped = use("write_stdin", {"session_id": 8, "chars": "\x03"}, "Process exited with code 1\nOutput:\n")
    started = "To start the dev server, `npm run dev` started."
    assert texts(tests, server) == [started]
    assert texts(tests, server, ended, stopped) == [started, "To run the tests, `cargo test` worked."]
    assert texts(bash("npm run dev", "Command timed out after 2m", True)) == [started]


@pytest.mark.parametrize("padding", range(100, 200, 9))
def test_no_part_of_a_credential_survives_a_cut(padding):
    text = f"{'x' * padding} {TOKEN} --password 'plum otter seventy'"
    (record,) = texts(bash(f"./go {text}", f"Error: {text}", True))
    assert len(record) < 400 and not any(part in record for part in (TOKEN[:8], "plum", "otter"))


@pytest.mark.parametrize(
    "piece", ["a", "a ", "'", '"\\', "$(", "<<a\n", "x;", "\n", " ", "Error", "sed -a ", "\ud800\0"]
)
def test_a_huge_or_odd_call_gives_a_short_record(piece):
    text = piece * 50_000
    for record in texts(bash(f"make {text}", text, True), edit(text), use(text, {text: text}, text)):
        assert len(record.encode()) < 600 and "\0" not in record
