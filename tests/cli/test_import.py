from tests.importers.store_builders import saved


def test_sync_shows_what_has_gone_and_asks(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("GRAPHPALACE_CONFIG", str(saved(tmp_path / "settings.toml", '[embedding]\nmodel = "hashed"')))
    saved(tmp_path / "notes/kot.txt", "Mój kot śpi w Łodzi", "cp1250")
    boat = saved(tmp_path / "notes/boat.md", "The boat is red")
    assert "cp1250" in cli("import", tmp_path / "notes")
    boat.unlink()
    assert "kept: 1 section. --sync deletes" in cli("import", tmp_path / "notes")
    assert "notes/boat.md: The boat is red" in cli("import", tmp_path / "notes", "--sync", "--dry-run")
    assert "Nothing was deleted" in cli("import", tmp_path / "notes", "--sync", input="n\n", code=1)
    assert "boat is red" in cli("search", "boat")
    assert cli("import", tmp_path / "notes", "--sync", "--yes", "--json")["removed"] == 1
    assert "boat is red" not in cli("search", "boat")
    assert "Deleted" not in cli("import", tmp_path / "notes", "--sync")
