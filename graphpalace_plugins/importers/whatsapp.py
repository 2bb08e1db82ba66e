"""WhatsApp's "Export chat", from Android or an iPhone. Its dates and notices are in the phone's language."""

import re
from collections.abc import Iterator
from datetime import date, datetime, time
from functools import partial
from itertools import pairwise
from pathlib import PurePath
from typing import NamedTuple

from graphpalace import InputError, Message, Palace
from graphpalace_plugins.importers.chats import MEDIA, NOTICE, unread
from graphpalace_plugins.importers.contract import Conversation, Importer, ImportRecord, Skip
from graphpalace_plugins.importers.job import KeyCounter
from graphpalace_plugins.importers.limits import MAX_RECORD_CHARACTERS
from graphpalace_plugins.importers.source import Source
from graphpalace_plugins.importers.stores import fingerprint, lines
from graphpalace_plugins.importers.tables import MARKDOWN, PLAIN_TEXT
from graphpalace_plugins.importers.times import local_time

_DIRECTION_MARKS = dict.fromkeys(map(ord, "\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069\ufeff"))
_MARK = "[\u200e\u200f\ufeff]{0,2}"
_WHEN = (
    rf"(?P<first>\d{{1,4}}){_MARK}(?P<between>[./-])\s?(?P<second>\d\d?){_MARK}[./-]\s?(?P<third>\d{{1,4}})(?!\d)"
    r"(?P<before>\D{1,12})(?P<hour>\d\d?)(?:[:.]|\sh\s)(?P<minute>\d\d)"
)
_IPHONE = re.compile(rf"{_MARK}\[{_MARK}{_WHEN}(?:[:.](?P<seconds>\d\d))?(?P<after>[^\d\]]{{0,16}})\]\s")
_ANDROID = re.compile(rf"{_MARK}{_WHEN}(?P<seconds>)(?P<after>[^\d:–-]{{0,16}})\s[–-]\s")
# A notice may quote a subject that has a colon, and a name may have a nickname.
_SENDER = re.compile(r'((?:[^:"“\n]|["“][^:"“”\n]{0,40}["”]){1,80}):(?:\s|\Z)')
_SIGN = re.compile(r"whatsapp|\b_chat\b|end-to-end", re.IGNORECASE)
_LOG_LEVEL = re.compile(r"\b(?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR|FATAL|CRITICAL)\b")
_MORNING = {"am", "vorm", "fm", "öö", "πμ", "ص", "上午", "早上", "清晨", "凌晨", "午前", "오전"}
_AFTERNOON = {"pm", "nachm", "em", "ös", "μμ", "م", "下午", "中午", "傍晚", "晚上", "午後", "오후"}
_AT = {"", "à", "às", "um", "kl", "klo", "г", "h"}
_PLACEHOLDER = re.compile(
    r"<[^<>\n]{0,30}(?:omit|omis|omess|attached:|ausgeschlossen|weggelaten|ocult|медиа|省略|생략|なし)[^<>\n]{0,200}>"
    r"|(?:image|video|audio|sticker|GIF|document) omitted"
    r"|\u200e?[^\n]{1,200}\.\w{2,4} \((?:file attached|Datei angehängt|archivo adjunto|fichier joint|arquivo anexado)\)"
)
_DELETED = ("This message was deleted", "You deleted this message", "null")
_APPENDED = re.compile(r"\u200e(<[^<>\n]{1,200}>|\w+ omitted)\Z|<This message was edited>\Z")
_NAMED = re.compile(r"whatsapp[ -]chat (?:with|mit|-) |.*whatsapp (?:con|com|avec|-) ", re.IGNORECASE)
_LIKE_A_STAMP = re.compile(r"\W{0,3}\d+[./:-]\d")
_COPY = re.compile(r" ?\(\d\d?\)$")
_LEAST_WITH_A_SENDER = 0.9
_FIRST_BUDDHIST_YEAR, _BUDDHIST_LEAD = 2552, 543  # WhatsApp began in 2009
_LINES_ABOVE, _LINES_TO_RECOGNISE = 3, 50
_ORDERS = {"whatsapp": None, "whatsapp-day-first": True, "whatsapp-month-first": False}


class _Entry(NamedTuple):
    where: str
    stamp: re.Match[str] | None
    """None for lines above the first message."""
    text: str


def importers(palace: Palace) -> list[Importer]:
    """Of like priorities the first is asked first, so the other two are only had by name."""
    zone = palace.config.context.timezone
    return [
        Importer(name, recognises=_recognises, read=partial(_read, zone, day_first), priority=-50)
        for name, day_first in _ORDERS.items()
    ]


def is_chat(file: Source) -> bool:
    """A diary or a program's log has lines of nearly the same form."""
    if file.suffix not in (*PLAIN_TEXT, ""):
        return False
    opening = file.head.split("\n")[:_LINES_TO_RECOGNISE]
    if not (form := _form(file)):
        return bool(_NAMED.match(file.name) and _LIKE_A_STAMP.match(opening[0]))  # reading it will name the cause
    senders = [_SENDER.match(stamp.string, stamp.end()) for stamp in filter(None, map(form.match, opening))]
    names = [sender[1] for sender in senders if sender]
    has_sign = bool(_SIGN.search(file.name) or _SIGN.search(opening[0]))
    is_talk = has_sign or len(names) >= _LEAST_WITH_A_SENDER * len(senders)
    return is_talk and bool(names) and not any(map(_LOG_LEVEL.search, names))


def _form(file: Source) -> re.Pattern[str] | None:
    first = [line for line in file.head.split("\n")[:_LINES_TO_RECOGNISE] if line.strip()][: _LINES_ABOVE + 1]
    return next((form for line in first for form in (_IPHONE, _ANDROID) if form.match(line)), None)


def _texts(source: Source) -> Iterator[Source]:
    return (file for file in source.files() if file is source or file.suffix in (*MARKDOWN, *PLAIN_TEXT))


def _recognises(source: Source) -> bool:
    return any(_texts(source)) and all(map(is_chat, _texts(source)))


def _read(timezone: str, day_first: bool | None, source: Source) -> Iterator[ImportRecord]:
    files = [file for file in _texts(source) if _form(file) or is_chat(file)]
    yield from unread(source, files, "other file of the export")
    yield from [conversation(file, timezone, day_first) for file in files]  # all are checked before any is stored


def conversation(file: Source, timezone: str, day_first: bool | None = None) -> Conversation:
    """Raises `InputError` at once if a date or a time is damaged or in doubt."""
    if not _form(file):
        raise InputError(
            f"{file} does not start its lines with a date and then a time. "
            "Set the phone's language to English and export the chat again, or pass --format documents."
        )
    order = _order(file) if day_first is None else day_first
    opening = ""
    for entry in _entries(file):
        if entry.stamp:
            at = _time(entry, order)
            opening = opening or fingerprint(entry.text.translate(_DIRECTION_MARKS), at)[:16]
    name = _name(file)
    messages = _messages(file, order, timezone)
    return Conversation(f"whatsapp:{name or opening}", messages, title=name, wing="whatsapp", room=name)


def _name(file: Source) -> str | None:
    """An iPhone calls every chat's file the same, and names the ZIP."""
    path = PurePath(str(file.path.resolve() if file.path else file))
    name = _COPY.sub("", path.name.removesuffix(".gz").removesuffix(".txt"))
    if name.startswith("_chat"):
        name = _COPY.sub("", path.parent.name.removesuffix(".zip"))
        if "whatsapp" not in name.lower():
            return None
    return _NAMED.sub("", name.translate(_DIRECTION_MARKS), count=1).strip() or None


def _entries(file: Source) -> Iterator[_Entry]:
    form, stamp, start, size = _form(file) or _ANDROID, None, 1, 0
    parts: list[str] = []
    for number, line in enumerate(lines(file), 1):
        if found := form.match(line):
            yield _Entry(f"{file}, line {start}", stamp, "".join(parts).rstrip())
            stamp, start, parts, size = found, number, [], 0
        parts.append(line[found.end() :] if found else line)
        if (size := size + len(line)) > MAX_RECORD_CHARACTERS:
            raise InputError(
                f"{file}, line {start} starts a message over {MAX_RECORD_CHARACTERS:,} characters. Cut it."
            )
    yield _Entry(f"{file}, line {start}", stamp, "".join(parts).rstrip())


def _order(file: Source) -> bool:
    """Whether the day comes first. If both ways give dates, it is the one in which time less often runs backwards."""
    days: dict[bool, list[date | None]] = {True: [], False: []}
    first = None
    for entry in _entries(file):
        if entry.stamp:
            first = first or entry
            for order, seen in days.items():
                if [day := _day(entry.stamp, order)] != seen[-1:]:
                    seen.append(day)
    faults = {
        order: (seen.count(None), sum(later < earlier for earlier, later in pairwise(filter(None, seen))))
        for order, seen in days.items()
    }
    if first and faults[True] == faults[False] and days[True] != days[False] and None not in days[True]:
        raise InputError(
            f"{first.where}: the dates may have the day or the month first. "
            "Import the file with --format whatsapp-day-first or --format whatsapp-month-first."
        )
    return faults[True] <= faults[False]


def _day(stamp: re.Match[str], day_first: bool) -> date | None:
    first, second, third = (int(stamp[part]) for part in ("first", "second", "third"))
    if len(stamp["first"]) == 4:
        year, month, day = first, second, third
    else:
        year = third if third >= 100 else third + (2500 if third >= _FIRST_BUDDHIST_YEAR % 100 else 2000)
        day, month = (first, second) if day_first or stamp["between"] == "." else (second, first)
    try:
        return date(year - _BUDDHIST_LEAD if year >= _FIRST_BUDDHIST_YEAR else year, month, day)
    except ValueError:
        return None


def _time(entry: _Entry, day_first: bool) -> datetime:
    stamp = entry.stamp
    assert stamp
    words = {"".join(filter(str.isalpha, stamp[part])).lower() for part in ("before", "after")} - _AT
    hour, minute, second = int(stamp["hour"]), int(stamp["minute"]), int(stamp["seconds"] or 0)
    if words and hour <= 12:
        hour = hour % 12 + (12 if words & _AFTERNOON else 0)
    day = _day(stamp, day_first)
    if day is None or words - _MORNING - _AFTERNOON or hour > 23 or max(minute, second) > 59:
        raise InputError(
            f"{entry.where}: {stamp[0].strip()!r} is not a date and a time. "
            "Mend it, or set the phone to a 24-hour clock and export the chat again."
        )
    return datetime.combine(day, time(hour, minute, second))


def _messages(file: Source, day_first: bool, timezone: str) -> Iterator[Message | Skip]:
    with KeyCounter() as seen:
        for entry in _entries(file):
            if not entry.stamp:
                yield Skip("text above the first message", where=entry.where, count=bool(entry.text))
            elif sender := _SENDER.match(entry.text):
                text, dropped = _typed(entry.text[sender.end() :], is_marked=entry.stamp.re is _IPHONE)
                yield Skip(dropped or "no text", where=entry.where, count=bool(dropped or not text))
                if text:
                    at = _time(entry, day_first)
                    # The id leaves out the sender and the zone, which may differ in the next export.
                    said = fingerprint(text.translate(_DIRECTION_MARKS), at.replace(second=0))
                    speaker = sender[1].translate(_DIRECTION_MARKS).lstrip("~").strip()
                    id = f"{said}:{seen.add(said)}"
                    yield Message("user", text, speaker=speaker or None, id=id, at=local_time(at, timezone))
            else:
                yield Skip(NOTICE, where=entry.where)


def _typed(text: str, *, is_marked: bool) -> tuple[str, str | None]:
    """What the sender wrote, and what stood beside it or in its place. An iPhone marks what it adds."""
    first, _, caption = text.partition("\n")
    if text.rstrip(".") in _DELETED or (is_marked and text[:1] == "\u200e" and not caption and "://" not in text):
        return "", MEDIA if _APPENDED.search(text) or _PLACEHOLDER.fullmatch(text[1:]) else NOTICE
    if _PLACEHOLDER.fullmatch(first):
        return caption.strip(), MEDIA
    if added := _APPENDED.search(text):
        is_file = ":" in added[0] or added[0].endswith("omitted")
        return text[: added.start()].strip(), MEDIA if is_file else None
    return text.removeprefix("\u200e"), None
