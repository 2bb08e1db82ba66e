"""Small exports in the shapes that the chat products write."""

import json
import zipfile


def write(path, data, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    records = data if path.suffix == ".jsonl" else [data]
    path.write_text("".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records), encoding)
    return path


def zipped(folder):
    with zipfile.ZipFile(target := folder.with_suffix(".zip"), "w", zipfile.ZIP_DEFLATED) as archive:
        for file in folder.rglob("*.*"):
            archive.write(file, file.relative_to(folder.parent))
    return target


def node(id, parent, role, *parts, **fields):
    content = {"content_type": "text", "parts": list(parts)}
    return {id: {"parent": parent, "message": {"id": id, "author": {"role": role}, "content": content} | fields}}


def chatgpt(name, *texts, title="A chat"):
    mapping = {"n-1": {"parent": None, "message": None}}
    for n, text in enumerate(texts):
        mapping |= node(f"n{n}", f"n{n - 1}", ("user", "assistant")[n % 2], text, create_time=1_700_000_000.5 + n)
    return {"id": name, "title": title, "current_node": f"n{len(texts) - 1}", "mapping": mapping}


def claude_line(n, role, content, session="s1", **fields):
    return {
        "type": role,
        "uuid": f"00000000-0000-4000-8000-{n:012}",
        "sessionId": session,
        "timestamp": f"2025-03-01T09:{n:02}:00.000Z",
        "cwd": "C:\\code\\shop",
        "message": {"role": role, "content": content},
    } | fields


def codex(*events):
    lines = [("session_meta", {"id": "c1", "cwd": "/nowhere/shop"})]
    lines += [("response_item", {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "x"}]})]
    lines += [("event_msg", event) for event in events]
    return [{"timestamp": "2025-03-01T09:00:00Z", "type": kind, "payload": payload} for kind, payload in lines]


def slack(folder):
    write(folder / "users.json", [{"id": "U1", "name": "ana", "profile": {"real_name": "Ana Sørli"}}])
    write(folder / "channels.json", [{"id": "C1", "name": "ops"}])
    first = [
        {"ts": "1740819600.000100", "user": "U1", "subtype": "channel_join", "text": "<@U1> has joined"},
        {"ts": "1740819601.000100", "user": "U1", "text": "<@U1> <#C1> a &lt;b&gt; &amp;lt; <https://x.invalid|see>"},
    ]
    later = {"ts": "1740906000.000200", "thread_ts": "1740819601.000100", "bot_id": "B1", "username": "CI", "text": ""}
    write(folder / "ops" / "2025-03-01.json", first)
    write(folder / "ops" / "2025-03-02.json", [later | {"attachments": [{"title": "Build 7", "text": "passed"}]}])
    return folder


def damaged(value):
    """The value with each of its parts, in turn, of a wrong type."""
    yield from (None, [{}], {"x": 1}, 1e300, "\ud800\0")
    if isinstance(value, dict):
        yield from (value | {key: wrong} for key in value for wrong in damaged(value[key]))
    elif isinstance(value, list):
        yield from ([*value[:-1], wrong] for wrong in damaged(value[-1]))
