"""Put the page together: markup, style, scripts and data, in one document that needs nothing else."""

import base64
import hashlib
import html
import json
from functools import cache
from importlib.resources import files
from string import Template

from graphpalace_plugins.viewer.fields import Json

OPENING = "<!doctype html><!-- GraphPalace viewer -->\n"

# The scripts share one global scope. Each uses those before it, and reaches the rest through `app`.
_MODULES = {
    "parts": ("dom", "words", "place", "loading", "lists", "changes", "memory", "block"),
    "sources": ("served", "written"),
    "graph": ("model", "layout", "shapes", "labels", "scene", "panels"),
    "views": ("about", "conversations", "search", "review", "graph"),
}
_SCRIPTS = (
    "vendor/3d-force-graph.min.js",
    *(f"assets/{folder}/{name}.js" for folder, names in _MODULES.items() for name in names),
    "assets/app.js",
)
_STYLES = ("page", "views", "graph")


def page(data: Json, *, served: bool) -> bytes:
    body = Template(_read("assets/page.html")).substitute(
        policy=_policy(served),
        style="".join(_read(f"assets/styles/{name}.css") for name in _STYLES),
        # With no "<" in it, no stored text can end the element that holds it.
        data=json.dumps({**data, "served": served}, separators=(",", ":")).replace("<", "\\u003c"),
        scripts="\n".join(f"<script>{_read(name)}</script>" for name in _SCRIPTS),
        licences=html.escape(_read("vendor/LICENSES.txt"), quote=False),
    )
    return (OPENING + body).encode()


@cache
def _read(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def _policy(served: bool) -> str:
    digests = (base64.b64encode(hashlib.sha256(_read(name).encode()).digest()).decode() for name in _SCRIPTS)
    rules = {
        "default-src": "'none'",
        "script-src": " ".join(f"'sha256-{digest}'" for digest in digests),
        "style-src": "'unsafe-inline'",  # the library adds style elements
        "img-src": "data:",
        "connect-src": "'self'" if served else "'none'",
        "base-uri": "'none'",
        "form-action": "'none'",
    }
    return "; ".join(f"{rule} {sources}" for rule, sources in rules.items())
