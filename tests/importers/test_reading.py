import gzip
import json
import tracemalloc
import zipfile
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphpalace import InputError
from graphpalace_plugins.importers import Source, import_path, json_lines, json_records, read_time, reading
from tests.importers.chat_samples import chatgpt, write
from tests.support import contents

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)


@given(st.lists(VALUES), st.integers(1, 9), st.sampled_from([None, 1]))
def test_records_are_the_same_wherever_the_stream_is_cut(tmp_path, monkeypatch, values, step, indent):
    monkeypatch.setattr(reading, "_STEP", step)
    (file := tmp_path / "x.json").write_text(json.dumps({"a": 1.5, "Items": values, "z": []}, indent=indent))
    assert list(json_records(Source(file), within=["items"])) == values


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"])
def test_usual_encodings_give_the_same_text(palace, tmp_path, encoding):
    import_path(palace, write(tmp_path / "c.json", [chatgpt("a", "Café “Größe”")], encoding))
    assert contents(palace.list()) == ["Café “Größe”"]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Mój kot śpi w Łodzi", "cp1250"),
        ("Привет, мир", "cp1251"),
        ("Tromsø is nice", "cp1252"),
        ("It’s £5 – “cheap”", "cp1252"),
        ("Η γάτα μου κοιμάται", "cp1253"),
        ("Kedim İstanbul'da yaşıyor", "cp1254"),
        ("Mano katė miega šiltoje virtuvėje, o šuo žaidžia lauke su vaikų kamuoliu", "cp1257"),
        ("日本語のメモです", "cp932"),
        ("我的猫在睡觉", "gb18030"),
    ],
)
def test_a_code_page_is_detected_and_reported_wherever_its_letters_are(palace, tmp_path, text, encoding):
    (note := tmp_path / "note.txt").write_bytes(text.encode(encoding))
    export = write(tmp_path / "c.json", [chatgpt("b") | {"padding": "x " * 200_000}, chatgpt("a", text)], encoding)
    for file in (note, export):
        ((named, guess),) = import_path(palace, file).encodings.items()
        assert named == str(file) and text.encode(encoding).decode(guess) == text
    assert contents(palace.list()) == [text, text]


def test_a_named_encoding_is_not_guessed_and_unicode_is_not_reported(palace, tmp_path):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/a.txt").write_bytes("GIF89a är ett format".encode())
    (tmp_path / "notes/b.png").write_bytes(b"\xe9t\xe9")
    (mac := tmp_path / "mac.txt").write_bytes("Café".encode("mac-roman"))
    (mixed := tmp_path / "mixed.txt").write_bytes("Grüße\n".encode() + "Café".encode("cp1252"))
    for file, encoding in [(tmp_path / "notes", None), (mac, "mac-roman"), (mixed, None)]:
        assert import_path(palace, file, encoding=encoding).encodings == {}
    assert contents(palace.list(order="stored")) == ["GIF89a är ett format", "Café", "Grüße\nCafé"]


def test_a_character_that_is_cut_off_spoils_no_other_line(palace, tmp_path):
    lines = [json.dumps({"role": "user", "content": text}, ensure_ascii=False) for text in ("Größe", "Ça va", "Привет")]
    (file := tmp_path / "chat.jsonl").write_bytes("\n".join(lines).encode()[:-3])
    assert import_path(palace, file).skipped == {"line that is not valid JSON": 1}
    assert contents(palace.list(order="stored")) == ["Größe", "Ça va"]


def test_memory_does_not_grow_with_the_file(palace, tmp_path):
    unread = chatgpt("b") | {"padding": "x" * 100_000}
    file = write(tmp_path / "c.json", [chatgpt("a", "hello"), *[unread] * 400])
    import_path(palace, write(tmp_path / "loads-the-code.json", [chatgpt("a", "hello")]))
    tracemalloc.start()
    report = import_path(palace, file)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert report.skipped.total() == 400 and peak < file.stat().st_size / 4


@pytest.mark.parametrize("read", [json_records, json_lines])
@pytest.mark.parametrize(
    ("value", "cause"),
    [("[" * 101 + "]" * 101, "nested"), ("[" * 100_000, "nested"), ('"' + "x" * 300_000, "limit of 200,000")],
    ids=["deep", "endless", "long"],
)
def test_a_record_past_a_limit_is_refused(tmp_path, monkeypatch, read, value, cause):
    monkeypatch.setattr(reading, "MAX_RECORD_CHARACTERS", 200_000)
    (file := tmp_path / "x.json").write_text(f'{{"a": {value}}}')
    with pytest.raises(InputError, match=cause):
        list(read(Source(file)))


def test_what_unpacks_without_end_is_refused(palace, tmp_path):
    with zipfile.ZipFile(tmp_path / "x.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("conversations.json", b" " * 101_000_000)
    with pytest.raises(InputError, match="200 times its size"):
        import_path(palace, tmp_path / "x.zip")
    (tmp_path / "x.gz").write_bytes(gzip.compress(b" " * 1_000_000) * 101)
    with pytest.raises(InputError, match="200 times its size"), Source(tmp_path / "x.gz").open() as stream:
        stream.read()


@pytest.mark.parametrize(
    ("data", "cause"),
    [(b"", "is empty"), (b"PK\x03\x04 cut", "not a zip file"), (b"\x1f\x8b cut", "cannot be read"), (b"[{,", "JSON")],
)
def test_a_damaged_file_is_refused_with_the_cause(palace, tmp_path, data, cause):
    (tmp_path / "x.json").write_bytes(data)
    with pytest.raises(InputError, match=cause):
        import_path(palace, tmp_path / "x.json")


@pytest.mark.parametrize(
    "spelling",
    [1741944600, "1741944600000", "2025-03-14T10:30+01:00", "14.03.2025 09:30", "3/14/2025 9:30 AM", "14 Mar 25 9:30"],
)
def test_times_in_many_spellings(spelling):
    assert read_time(spelling) == datetime(2025, 3, 14, 9, 30, tzinfo=UTC)


@pytest.mark.parametrize("spelling", ["01/02/2024", "March", "soon", "1 May 2025 9:30 XYZT", float("nan"), True])
def test_a_time_is_never_guessed(spelling):
    with pytest.raises(InputError):
        read_time(spelling)
