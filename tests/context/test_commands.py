"""Records of tool use are recalled by what they were for. The histories are made up, and written by a model."""

import uuid
from datetime import timedelta
from itertools import product

import pytest

from graphpalace import Message, Palace
from graphpalace_plugins.hooks import Session
from graphpalace_plugins.hooks.tool_use import ToolUse, tool_records
from tests.context.support import blocks
from tests.support import Clock

PARTS = ["cart", "checkout", "invoice", "search", "login", "coupon", "shipping label", "refund", "wishlist", "tax"]
TASKS = [
    ("add a test for the {} edge case", "I added a test for {} with an empty input."),
    ("why is the {} test so slow?", "The {} test starts a server each time, so I moved that to a fixture."),
    ("refactor the {} module", "I split {} into two files and kept the tests passing."),
    ("the {} page gives an error on the server", "The {} handler read a missing key. It is fixed, ready to deploy."),
    ("write docs for {}", "I described {} in the README, with how to run it."),
    ("review my changes to {}", "The {} change looks fine, but run the tests before you merge."),
]
OPENING = ("rename the helper in utils.py", "Renamed it, and updated three callers.")


def ran(command, error=None):
    output = f"Exit code 1\n{error}" if error else "ok"
    return ToolUse(uuid.uuid4().hex, "Bash", {"command": command}, output, bool(error))


def edited(path):
    return ToolUse(uuid.uuid4().hex, "Edit", {"file_path": path}, "ok", False)


def work(palace, days_ago, request, *uses, reply="Done.", wing="shop"):
    at = palace.now() - timedelta(days=days_ago)
    turn = [Message("user", request), *tool_records(uses), Message("assistant", reply)]
    messages = [Message(each.role, each.content, id=each.id, at=at, metadata=each.metadata) for each in turn]
    return palace.add_messages(messages, conversation=uuid.uuid4().hex, wing=wing)


def other_work(palace, wing="shop", narrow="uv run pytest tests/test_{}.py -x"):
    for number, (part, (request, reply)) in enumerate(product(PARTS, TASKS)):
        name = part.replace(" ", "_")
        uses = edited(f"src/{name}.py"), ran(narrow.format(name) if number % 6 == 0 else f"git commit -m '{part}'")
        work(palace, 1 + number % 30, request.format(part), *uses, reply=reply.format(part), wing=wing)


def given(palace, message, *, mid_chat, wing="shop"):
    texts = [*OPENING, message] if mid_chat else [message]
    chat = uuid.uuid4().hex
    for length in range(1, len(texts) + 1, 2):
        block = blocks(palace, *texts[:length], conversation=chat, wing=wing)[-1]
    return block


TESTS = "uv run pytest -q -p no:cacheprovider"
LOCKED = "sqlite3.OperationalError: database is locked"
PORT = "Error: listen EADDRINUSE: address already in use :::3000"


@pytest.fixture(scope="module")
def shop():
    with Palace(":memory:", clock=Clock(), config={"embedding": {"wait_seconds": 300}}) as palace:
        other_work(palace)
        for day in range(41, 71):
            work(palace, day, "run the tests", ran("pytest"), reply=f"All {day} tests pass.")
        work(palace, 40, "run the tests", ran("pytest", "pytest: command not found"), ran(TESTS), reply="They pass.")
        for day in range(31, 40):
            work(palace, day, "run the tests", reply=f"I ran the tests, and {day} pass.")
        work(palace, 20, "let me see it", ran("npm start", 'npm error Missing script: "start"'), ran("npm run dev"))
        work(palace, 9, "deploy", ran("npm run build"), ran("./scripts/release.sh prod"), reply="It is out.")
        work(palace, 8, "regenerate the API client", ran("./tools/oas.sh --out sdk"), ran("git commit -am sdk"))
        work(palace, 7, "seed some demo data", ran("./seed", LOCKED), edited("conf/db.ini"), ran("./seed"))
        tries = ran("node api.js", PORT), ran("node api.js", "Error: EACCES"), ran("fuser -k 3000/tcp")
        work(palace, 6, "try the webhook", *tries, ran("node api.js"))
        for wing, command in [("engine", "cargo nextest run"), ("proxy", "go test ./...")]:
            work(palace, 2, "fix the parser", edited("parser"), ran(command), wing=wing)
        yield palace


everywhere = pytest.mark.parametrize("mid_chat", [False, True], ids=["first", "mid-chat"])


@everywhere
@pytest.mark.parametrize(
    ("message", "wanted"),
    [
        ("run the tests", f"`{TESTS}` worked"),
        ("can you check that the suite still passes?", f"`{TESTS}` worked"),
        ("make sure nothing's broken", f"`{TESTS}` worked"),
        ("start the dev server", "`npm run dev` worked"),
        ("start it up", "`npm run dev` worked"),
        ("deploy", "`./scripts/release.sh prod` worked"),
        ("please regenerate the api client", "`./tools/oas.sh --out sdk` worked"),
        (f'I get this:\nTraceback (most recent call last):\n  File "job.py", line 9\n{LOCKED}', "`conf/db.ini`"),
        (f"{PORT.replace('3000', '8080')}\n    at Server.setupListenHandle (node:net:1817:16)", "fuser -k 3000/tcp"),
    ],
)
def test_what_worked_is_recalled(shop, message, wanted, mid_chat):
    assert wanted in given(shop, message, mid_chat=mid_chat)


@everywhere
def test_a_command_that_was_replaced_is_not_offered(shop, mid_chat):
    assert "`pytest` worked" not in given(shop, "run the tests", mid_chat=mid_chat)


def test_a_bare_request_is_not_told_how_it_went_each_time(shop):
    assert given(shop, "run the tests", mid_chat=False).count("- assistant:") <= 4


@everywhere
@pytest.mark.parametrize(("wing", "command"), [("engine", "cargo nextest run"), ("proxy", "go test ./...")])
def test_each_wing_gets_its_own_command(shop, wing, command, mid_chat):
    block = given(shop, "run the tests", mid_chat=mid_chat, wing=wing)
    assert f"`{command}` worked" in block and "pytest" not in block


@pytest.mark.parametrize("message", ["make the button blue", "ModuleNotFoundError: No module named 'yaml'", "thanks"])
def test_other_messages_get_no_command(shop, message):
    assert "- tool:" not in given(shop, message, mid_chat=True)


def test_a_command_is_given_once_while_it_is_in_view(shop):
    blocks(shop, "run the tests", conversation="twice", wing="shop")
    first, second = blocks(shop, "run the tests", "Done.", "run the tests again", conversation="twice", wing="shop")
    assert TESTS in first and TESTS not in second


def recalled(palace, message, **where):
    return [hit.drawer.content for hit in palace.context.recall(message, **where) if "command" in hit.why]


@pytest.mark.parametrize(
    ("message", "command"),
    [
        ("test it", "sail artisan test"),
        ("run the e2e suite", "npx playwright test"),
        ("rebuild", "cmake --build out"),
        ("make me an apk", "./gradlew assembleDebug"),
        ("bring the db schema up to date", "dotnet ef database update"),
        ("let me preview the docs", "mkdocs serve"),
    ],
)
def test_a_plain_request_gets_its_projects_command(shop, message, command):
    work(
        shop, 1, "fix the cart total", ran(command), ran("npx vitest run" if "e2e" in message else "./x"), wing=message
    )
    assert any(f"`{command}` worked" in text for text in recalled(shop, message, project=message))


def test_a_project_without_records_gets_no_others_command(shop):
    assert recalled(shop, "test it", project="new") == []


@pytest.mark.contract
def test_the_only_wing_with_such_records_is_meant(palace):
    work(palace, 1, "fix the cart total", ran("make check"))
    assert recalled(palace, "specs?") == ["To run the tests, `make check` worked."]


@pytest.mark.parametrize(
    ("message", "command"),
    [
        ("start the dev server", "kubectl delete namespace dev"),
        ("deploy it", "kubectl delete deploy api-old"),
        ("run the migrations", "npx prisma migrate reset --force"),
        ("tidy up the bucket", "aws s3 sync ./out s3://prod-assets --delete"),
    ],
)
def test_what_destroys_is_told_of_but_never_offered(real_palace, message, command):
    work(real_palace, 1, message, ran(command))
    assert command not in given(real_palace, message, mid_chat=False)
    assert command in given(real_palace, f"did we run {command.split()[0]} to delete something?", mid_chat=False)


@pytest.mark.contract
@pytest.mark.parametrize("command", ["make check", "npm run test:unit"])
def test_a_command_goes_with_its_record(real_palace, command):
    _, record, _ = work(real_palace, 1, "fix the rounding bug", ran(command))
    assert [hit.drawer.id for hit in Session(real_palace).recall("run the tests")][:1] == [record.id]
    real_palace.delete(record.id)
    assert command not in Session(real_palace).context("run the tests")
