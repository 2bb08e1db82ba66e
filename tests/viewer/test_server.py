import json
import logging
import re
import signal
import subprocess
import sys
from urllib.parse import urlsplit

import pytest

from graphpalace import InputError, Palace
from graphpalace_plugins.viewer import Viewer
from tests.support import WordEmbedder
from tests.viewer.support import ask

STORED = "Postgres for|teapots"
PAGES = ("/?{}", "/room?wing=shop&room=database&{}", "/search?query=postgres&{}", "/graph?{}", "/recent?{}")


@pytest.fixture
def viewer(furnished):
    with Viewer(furnished) as viewer:
        yield viewer


@pytest.mark.parametrize("path", PAGES)
def test_every_page_needs_the_token_and_a_local_name(viewer, path):
    port = urlsplit(viewer.url).port
    status, body, headers = ask(viewer.url, path)
    assert status == ask(viewer.url, path, Host=f"localhost:{port}")[0] == 200 and re.search(STORED, body)
    assert (headers["Referrer-Policy"], headers["Cache-Control"]) == ("no-referrer", "no-store")
    refused = [ask(viewer.url, path.format(token)) for token in ("", "token=", "token=%C3%A9%FF", "{}x")]
    refused += [ask(viewer.url, path, Host=host) for host in (f"viewer.test:{port}", "127.0.0.1.test", "")]
    assert [(status, re.search(STORED, body)) for status, body, _ in refused] == [(403, None)] * 7


def test_it_only_reads_and_logs_no_token(viewer, furnished, capfd, caplog):
    caplog.set_level(logging.DEBUG)
    before = furnished.list(), furnished.trails.status()
    assert {ask(viewer.url, method=method)[0] for method in ("POST", "PUT", "DELETE")} == {501}
    assert {ask(viewer.url, path)[0] for path in PAGES} == {200}
    assert (furnished.list(), furnished.trails.status()) == before
    assert viewer.url.split("=")[1] not in "".join(capfd.readouterr()) + caplog.text


def test_room_and_search_keep_their_fields(viewer):
    room, (hit, *_) = (json.loads(ask(viewer.url, path)[1]) for path in PAGES[1:3])
    assert (room["offset"], room["totalDrawers"], room["totalFacts"], len(room["facts"])) == (0, 1, 3, 3)
    for drawer in (hit, *room["drawers"]):
        assert drawer.items() >= {"marks": ["2025-06-15"], "cut": False, "place": ["shop", "database"]}.items()


def test_a_change_needs_edit_the_token_and_the_pages_own_origin(viewer, furnished):
    id = furnished.list()[0].id
    body = json.dumps({"tool": "delete_drawer", "arguments": {"drawer_id": id}})

    def post(url, path="/change?{}", **headers):
        return ask(url, path, "POST", body, **{"Origin": f"http://{urlsplit(url).netloc}"} | headers)[0]

    with Viewer(furnished, edit=True) as editor, Viewer(furnished.for_tenant("other"), edit=True) as other:
        port, elsewhere = urlsplit(editor.url).port, urlsplit(viewer.url)
        origins = ("null", "", f"http://{elsewhere.netloc}", f"http://viewer.test:{port}", f"https://127.0.0.1:{port}")
        refused = [
            post(viewer.url),
            post(editor.url, "/change"),
            post(editor.url, f"/change?{elsewhere.query}"),
            post(editor.url, Host=f"viewer.test:{port}", Origin=f"http://viewer.test:{port}"),
            ask(editor.url, "/change?{}", "POST", body)[0],
            *(post(editor.url, Origin=origin) for origin in origins),
        ]
        assert set(refused) == {403} and post(other.url) == ask(editor.url, "/change?{}")[0] == 404
        assert furnished.get(id)
        assert post(editor.url) == 200 and not furnished.get(id)


def test_a_bad_change_is_explained(furnished):
    with Viewer(furnished, edit=True) as editor:
        origin = {"Origin": f"http://{urlsplit(editor.url).netloc}"}
        for body, headers, cause in [
            (b"\xff{", {}, "must be JSON"),
            ("[]", {}, "with one of"),
            ('{"tool": "export", "arguments": {}}', {}, "with one of"),
            ('{"tool": "delete_drawer", "arguments": {"drawer_id": 1}}', {}, "must be a JSON string"),
            (None, {"Content-Length": "99000000"}, "Shorten the text"),
        ]:
            status, message, _ = ask(editor.url, "/change?{}", "POST", body, **origin, **headers)
            assert status == 400 and cause in message
    with pytest.raises(InputError, match="edit must be"):
        Viewer(furnished, edit="no")


def test_bad_requests_are_explained(viewer, furnished):
    assert ask(viewer.url, "/assets/app.js?{}")[0] == 404
    assert "offset must be" in ask(viewer.url, "/room?wing=a&room=b&offset=-1&{}")[1]
    assert ask(viewer.url, "/room?{}")[0] == ask(viewer.url, "/search?query=+&{}")[0] == 400
    for path in (
        "/memories?ids=1",
        "/memories?ids=[1]",
        "/recent?since=soon",
        "/search?query=a&timezone=Mars",
        "/diary?",
    ):
        assert ask(viewer.url, path + "&{}")[0] == 400
    for port in (urlsplit(viewer.url).port, -1, "80"):
        with pytest.raises(InputError, match="port"):
            Viewer(furnished, port=port)


def test_each_viewer_has_its_own_token_and_tenant(viewer, furnished):
    with Viewer(furnished.for_tenant("other")) as other:
        assert ask(other.url, f"/?{urlsplit(viewer.url).query}")[0] == 403
        assert [path for path in PAGES if re.search(STORED, ask(other.url, path)[1])] == []


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.contract
def test_the_command_serves_beside_a_writer_until_ctrl_c():
    Palace(embedder=WordEmbedder()).close()
    with subprocess.Popen(
        [sys.executable, "-m", "graphpalace_plugins.cli", "explore", "--no-open"],
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as command:
        try:
            url = re.search(r"http://127\.0\.0\.1:\S+", command.stdout.readline())[0]
            with Palace(embedder=WordEmbedder()) as palace:
                palace.add("late news", wing="latecomer")
            assert "latecomer" in ask(url)[1]
        finally:
            command.send_signal(signal.SIGINT)
        assert command.wait(60) == 0
