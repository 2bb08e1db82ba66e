import pytest

from graphpalace import InputError, Palace


def test_the_file_beside_the_palace_is_read_unless_another_is_named(path, tmp_path, monkeypatch):
    path.parent.mkdir()
    (path.parent / "graphpalace.toml").write_text("\ufeff[context]\r\nmax_tokens = 1\r\n", encoding="utf-8")
    (tmp_path / "other.toml").write_text("context.max_tokens = 2")

    def budget(**options):
        with Palace(path, **options) as palace:
            return palace.config.context.max_tokens

    assert budget() == 1
    monkeypatch.setenv("GRAPHPALACE_CONFIG", str(tmp_path / "other.toml"))
    assert budget() == 2
    assert budget(config={"context": {"max_tokens": 3}}) == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"[context]\nmax_token = 1", "'context.max_token'. Did you mean context.max_tokens"),
        (b"[zzz]", "The keys here are embedding"),
        (b"context = 3", "context must be a table"),
        (b"context.max_tokens = 1.5", "whole number"),
        (b"context.min_similarity = 7", "from 0 to 1"),
        (b"context.min_similarity = nan", "from 0 to 1"),
        (b"context.timezone = 'Oslo'", r'context\.timezone must be .*"Europe/Oslo", not .Oslo'),
        (b"context.timezone = '+02:00'", "IANA name"),
        (b"context.timezone = 2", "IANA name"),
        (b"embedding.model = 3", "a string"),
        (b"plugins.disabled = 'recall'", "list of strings"),
        (b"[context", "not valid TOML"),
        ("[context]".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_bad_setting_is_named_and_no_palace_is_made(path, tmp_path, text, message):
    (tmp_path / "bad.toml").write_bytes(text)
    with pytest.raises(InputError, match=message):
        Palace(path, config=tmp_path / "bad.toml")
    assert not path.exists()


def test_a_missing_file_is_an_error():
    with pytest.raises(InputError, match=r"nowhere\.toml"):
        Palace(":memory:", config="nowhere.toml")
