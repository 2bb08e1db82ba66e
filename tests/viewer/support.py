"""Use the page as a person does."""

import shlex
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from axe_playwright_python.sync_playwright import Axe
from click.testing import CliRunner
from playwright.sync_api import expect

from graphpalace_plugins.cli import main

expect.set_options(timeout=60_000)

DESKTOP, PHONE = {"width": 1200, "height": 700}, {"width": 375, "height": 667}

by_keyboard_and_on_a_phone = pytest.mark.parametrize("reader", ["keyboard", "phone"], indirect=True)


class Reader:
    def __init__(self, page, hand, serve, write):
        self.page, self.hand, self._serve, self._write = page, hand, serve, write
        self.requested, self.errors = [], []
        page.on("request", lambda request: self.requested.append(request.url))
        page.on("pageerror", lambda error: self.errors.append(error.stack))
        page.on("console", lambda line: "Content Security Policy" in line.text and self.errors.append(line.text))

    def visit(self, palace, place="", **options):
        self.goto(self._serve(palace, **options) + place)

    def open_file(self, palace, place="", **options):
        self.goto(self._write(palace, **options) + place)

    def goto(self, url):
        self.page.goto(url)
        self.wait()

    def wait(self):
        self.page.evaluate("new Promise(requestAnimationFrame)")
        self.page.wait_for_selector("main[aria-busy=false]", state="attached")
        self.page.evaluate("allArrived()")

    def use(self, control):
        """Click or tap it, or Tab to it and press a key."""
        if self.hand == "keyboard" and control.get_attribute("type") == "radio":
            self.tab_to(self.page.get_by_role("radio", checked=True))
            self.page.keyboard.press("ArrowDown")
        elif self.hand == "keyboard":
            self.tab_to(control)
            self.page.keyboard.press("Space" if control.evaluate("(it) => it.matches('input')") else "Enter")
        else:
            control.tap() if self.hand == "phone" else control.click()
        self.wait()

    def tab_to(self, control):
        target = control.element_handle()
        way = "(it) => it === document.activeElement ? 0 : it.compareDocumentPosition(document.activeElement)"
        for _ in range(100):
            if not (position := target.evaluate(way)):
                return
            self.page.keyboard.press("Shift+Tab" if position & 4 else "Tab")  # 4: the focus is past it
        pytest.fail(f"Tab does not reach {control}")

    def press(self, name, within=None):
        self.use((within or self.page).get_by_role("button", name=name, exact=True).first)

    def follow(self, name, within=None):
        self.use((within or self.page).get_by_role("link", name=name).first)

    def unfold(self, words, within=None):
        self.use((within or self.page).locator("summary", has_text=words).first)

    def find(self, words):
        self.page.fill("#query", words[:-1])
        self.page.keyboard.type(words[-1:])
        self.page.keyboard.press("Enter")
        self.wait()

    def region(self, name):
        return self.page.get_by_role("region", name=name, exact=True)

    def item(self, words):
        return self.page.locator(".item", has_text=words).first

    def names(self, region):
        return self.region(region).locator(".name").all_inner_texts()

    def is_told(self, words):
        expect(self.page.get_by_role("status")).to_contain_text(words)

    def has_no_serious_fault(self):
        """By axe, in both themes. Nor does the page scroll sideways."""
        for scheme, options in (("light", {}), ("dark", {"runOnly": ["color-contrast", "link-in-text-block"]})):
            self.page.emulate_media(color_scheme=scheme)
            found = Axe().run(self.page, options={"resultTypes": ["violations"], **options}).response["violations"]
            serious = [fault for fault in found if fault["impact"] in ("serious", "critical")]
            assert [(fault["id"], node["html"]) for fault in serious for node in fault["nodes"]] == []
        assert self.page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def run(line):
    """Run a command line that the page gives."""
    program, *words = shlex.split(line)
    result = CliRunner().invoke(main, words, catch_exceptions=False)
    assert (program, result.exit_code) == ("graphpalace", 0), result.output


def explore(*words):
    result = CliRunner().invoke(main, ["explore", *map(str, words)], catch_exceptions=False)
    return result.exit_code, result.output


def ask(url, path="/?{}", method="GET", body=None, **headers):
    """The status, body and headers of a reply. The token goes where the path has braces."""
    address = urlsplit(url)
    with closing(HTTPConnection(address.netloc, timeout=60)) as connection:
        connection.request(method, path.format(address.query), body, headers)
        reply = connection.getresponse()
        return reply.status, reply.read().decode(), reply.headers
