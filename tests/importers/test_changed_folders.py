import pytest

from graphpalace import InputError
from graphpalace_plugins.hooks import Session
from graphpalace_plugins.importers import import_path
from graphpalace_plugins.importers.sections import Sections
from tests.importers.chat_samples import chatgpt, write
from tests.importers.store_builders import saved, texts

pytestmark = pytest.mark.contract

KEY, NEW_KEY, WATER = "# Key\nThe key is under the mat", "# Key\nAsk next door", "# Water\nThe tap is in the cellar"


@pytest.fixture
def notes(palace, tmp_path):
    saved(tmp_path / "notes/trips/cabin.md", f"{KEY}\n{WATER}")
    saved(tmp_path / "notes/boat.txt", "The boat is red")
    import_path(palace, tmp_path / "notes")
    return tmp_path / "notes"


def successors(palace):
    return {old.content: palace.get(old.superseded_by).content for old in palace.list() if old.superseded_by}


@pytest.mark.parametrize("part", ["", "trips/cabin.md"])
def test_an_edited_section_supersedes_its_earlier_text(palace, notes, part):
    saved(notes / "trips/cabin.md", f"# Road\nIt is steep\n{NEW_KEY}")
    preview = import_path(palace, notes / part, dry_run=True)
    assert successors(palace) == {}
    report = import_path(palace, notes / part)
    assert (
        (report.superseded, len(report.gone), report.removed) == (preview.superseded, len(preview.gone), 0) == (1, 2, 0)
    )
    assert successors(palace) == {KEY: NEW_KEY} and WATER in texts(palace)
    assert palace.search("Where is the key? Under the mat?")[0].drawer.content == NEW_KEY
    block = Session(palace).context("Where is the key to the cabin?")
    assert "Ask next door" in block and "the mat" not in block
    block = Session(palace).context("Where was the key before?")
    assert block.index("Ask next door") < block.index("(outdated)") < block.index("the mat")
    assert import_path(palace, notes / part).superseded == 0


def test_a_renamed_heading_and_a_file_without_any(palace, notes):
    saved(notes / "trips/cabin.md", f"{KEY}\n# Taps\nThe tap is in the cellar\n# Wood\nThe axe is in the shed")
    saved(notes / "boat.txt", "We painted it blue")
    import_path(palace, notes)
    assert successors(palace) == {WATER: "# Taps\nThe tap is in the cellar", "The boat is red": "We painted it blue"}


def test_a_section_that_was_stored_without_its_headings(palace, notes):
    for drawer in palace.list():
        palace.update(drawer.id, metadata={key: drawer.metadata[key] for key in ("source_file", "imported_from")})
    saved(notes / "trips/cabin.md", f"All about the cabin\n{NEW_KEY}")
    import_path(palace, notes)
    assert successors(palace) == {KEY: NEW_KEY}


def test_an_edit_that_is_undone_makes_the_first_text_current(palace, notes):
    for key in (NEW_KEY, "# Key\nIt is lost", KEY):
        saved(notes / "trips/cabin.md", f"{key}\n{WATER}")
        import_path(palace, notes)
    assert successors(palace) == {NEW_KEY: "# Key\nIt is lost", "# Key\nIt is lost": KEY}


def test_an_interrupted_import_supersedes_when_it_is_run_again(palace, notes, monkeypatch):
    saved(notes / "trips/cabin.md", f"{NEW_KEY}\n{WATER}")
    with monkeypatch.context() as interrupted:
        interrupted.setattr(Sections, "settle", lambda self: None)
        import_path(palace, notes)
    assert import_path(palace, notes).superseded == 1 and successors(palace) == {KEY: NEW_KEY}


def test_sync_removes_only_what_has_gone_from_that_folder(palace, notes, tmp_path):
    import_path(palace, saved(tmp_path / "work/notes/boat.txt", "Another boat").parent, wing="work")
    import_path(palace, saved(notes / "table.txt", "Once this was prose").parent)
    palace.add("My own note", wing="notes", kind="document", metadata={"source_file": "notes/mine.md"})
    saved(notes / "table.txt", '{"now": "data"}')
    saved(notes / "trips/cabin.md", f"{NEW_KEY}\n{WATER}")
    (notes / "boat.txt").unlink()
    assert import_path(palace, notes, sync=True, dry_run=True).removed == 0
    assert import_path(palace, notes / "trips/cabin.md", sync=True).removed == 1
    assert import_path(palace, notes, sync=True).removed == 1
    assert texts(palace) == [WATER, "Another boat", "Once this was prose", "My own note", NEW_KEY]


def test_sync_is_refused_for_an_empty_folder_and_for_chats(palace, notes, tmp_path):
    for file in notes.rglob("*.*"):
        file.write_text("")
    with pytest.raises(InputError, match="Nothing to import"):
        import_path(palace, notes, sync=True)
    with pytest.raises(InputError, match="--sync is for Markdown and text"):
        import_path(palace, write(tmp_path / "c.json", [chatgpt("a", "Hello")]), sync=True)
    assert palace.count() == 3


def test_files_of_other_folders_are_left_alone(palace, tmp_path):
    for folder in ("Taxes (2023)", "Taxes (2024)"):
        import_path(palace, saved(tmp_path / folder / "docs/index.md", f"# Sum\n{folder}").parents[1], sync=True)
    import_path(palace, saved(tmp_path / "beta/docs/index.md", "# Sum\nBeta"), sync=True)
    assert [drawer.wing for drawer in palace.list(order="stored")] == ["Taxes (2023)", "Taxes (2024)", "general"]
    assert successors(palace) == {}


def test_a_file_that_came_alone_is_known_in_its_folder(palace, tmp_path):
    import_path(palace, saved(tmp_path / "notes/rate.md", "The rate is 80"))
    import_path(palace, saved(tmp_path / "notes/rate.md", "The rate is 95").parent)
    assert successors(palace) == {"The rate is 80": "The rate is 95"}


def test_sections_with_one_heading_are_told_apart(palace, tmp_path):
    def now(*texts):
        import_path(palace, saved(tmp_path / "log.md", "\n".join(f"# Call\n{text}" for text in texts)))
        return {old[7:]: new[7:] for old, new in successors(palace).items()}

    assert now("Anna orders the tiles", "The roof costs 9000") == {}
    assert now("The roof costs 9000") == {}
    assert now("The roof costs 9500") == {"The roof costs 9000": "The roof costs 9500"}
    assert now("The roof costs 9000", "The roof costs 9500") == {}
