"""Post JSON to a model's server: try again where that can help, and otherwise give the server's own reason."""

import os
import time
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from graphpalace.errors import EmbedderError

if TYPE_CHECKING:
    from httpx2 import Client, Headers, Response

_TIMEOUT_SECONDS = 60
_PAUSES = (0.5, 2.0)
_MOST_ATTEMPTS = 6
_MOST_SECONDS_PAUSED = 60
_MOST_REASON_CHARACTERS = 300


class OutageError(EmbedderError):
    """The server is down or busy, whatever it is asked."""


class RefusalError(EmbedderError):
    """The server will not take this request, but may take a smaller one."""


@cache
def _client() -> "Client":
    from httpx2 import Client

    # Redirects are not followed: memories go only to the place that the user has named.
    return Client(timeout=_TIMEOUT_SECONDS, follow_redirects=False)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_client.cache_clear)  # a child must not talk over its parent's connections


def post(url: str, headers: dict[str, str], body: dict[str, Any], key_variable: str) -> Any:
    """The `data` of the reply. An error never holds a header's value, nor the address beyond its host."""
    import httpx2

    host, pauses, paused, attempts = urlsplit(url).netloc, iter(_PAUSES), 0.0, 0
    while True:
        asked = None
        try:
            response = _client().post(url, headers=headers, json=body)
        except (httpx2.ReadError, httpx2.WriteError, httpx2.RemoteProtocolError) as error:
            problem = f"{host} dropped the connection: {error!r}."
        except httpx2.RequestError as error:
            kind = OutageError if isinstance(error, httpx2.TimeoutException) else EmbedderError
            raise kind(f"{host} cannot be reached: {error!r}. Check that it is running.") from error
        else:
            reply = _parsed(response)
            if response.is_success and isinstance(reply, dict) and reply.get("data"):
                return reply["data"]
            status, reason = response.status_code, _quoted(_reason(reply), headers)
            problem = f"{host} answered {status} {response.reason_phrase} for {body['model']}{reason}."
            if status in (400, 413, 422):
                raise RefusalError(f"{problem} Check the model's name, and how much text it takes.")
            if "insufficient_quota" in response.text:
                raise EmbedderError(f"{problem} Check the account of the key in {key_variable}.")
            if status in (401, 403):
                raise EmbedderError(f"{problem} Check the key in {key_variable}.")
            if status not in (408, 429) and status < 500:
                raise EmbedderError(f"{problem} Check the model's name and the address.")
            asked = _seconds_asked(response.headers)
        attempts += 1
        pause = next(pauses, None) if asked is None else asked
        if pause is None or attempts == _MOST_ATTEMPTS or (paused := paused + pause) > _MOST_SECONDS_PAUSED:
            raise OutageError(f"{problem} Try again {f'in {asked:.0f} s' if asked else 'later'}.")
        time.sleep(pause)


def _parsed(response: "Response") -> Any:
    try:
        return response.json()
    except ValueError:
        return response.text


def _reason(reply: Any) -> str:
    """The message alone, wherever a server puts it. The rest of a reply may repeat the texts, and errors are logged."""
    if isinstance(reply, dict):
        return _reason(next((reply[key] for key in ("error", "message", "detail", "msg") if reply.get(key)), None))
    if isinstance(reply, list) and reply:
        return _reason(reply[0])
    return reply if isinstance(reply, str) else ""


def _quoted(reason: str, headers: dict[str, str]) -> str:
    for value in headers.values():
        reason = reason.replace(value.removeprefix("Bearer "), "[key]")
    reason = " ".join(reason.split())
    if len(reason) > _MOST_REASON_CHARACTERS:
        reason = reason[:_MOST_REASON_CHARACTERS] + "…"
    return reason and f": {reason!r}"


def _seconds_asked(headers: "Headers") -> float | None:
    from email.utils import mktime_tz, parsedate_tz

    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            if (seconds := float(headers[name]) * unit) >= 0:
                return seconds
    date = parsedate_tz(headers.get("retry-after", ""))
    return max(mktime_tz(date) - time.time(), 0) if date else None
