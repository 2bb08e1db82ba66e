"""Find a model's files in a folder or in Hugging Face's cache, and download them only if they are in neither."""

import os
from collections.abc import Sequence
from pathlib import Path

from graphpalace.errors import EmbedderError


def canonical(source: str) -> str:
    """A folder's full path, so that the name still holds from another directory, or a repository's id."""
    path = Path(source).expanduser()
    return str(path.resolve()) if path.is_dir() or source.startswith((".", "~")) else source


def local_folders(source: str) -> list[Path]:
    """Where the model may be already. Importing the hub's client only to ask would double the start-up time."""
    if Path(source).is_absolute():
        if not Path(source).is_dir():
            raise EmbedderError(f"The model folder {source} is missing. Put it back, or name another embedder.")
        return [Path(source)]
    from huggingface_hub.constants import HF_HUB_CACHE

    repository = Path(HF_HUB_CACHE, "--".join(["models", *source.split("/")]))
    main = repository / "refs" / "main"
    return [repository / "snapshots" / main.read_text().strip()] if os.access(main, os.R_OK) else []


def check(source: str) -> None:
    if not local_folders(source):
        raise EmbedderError(f"The model {source} is not downloaded yet. The next add or search will fetch it.")


def find(source: str, names: Sequence[str]) -> Path:
    """The first of the named files that the model has."""
    for folder in local_folders(source):
        for name in names:
            if (folder / name).is_file():
                return folder / name
    if Path(source).is_absolute():
        raise EmbedderError(f"The model folder {source} has no {' or '.join(names)}. Add it, or name another folder.")
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import RemoteEntryNotFoundError

    for name in names:
        try:
            return Path(hf_hub_download(source, name))
        except RemoteEntryNotFoundError:
            continue
        except Exception as error:
            raise cannot_download(source, error) from error
    raise EmbedderError(f"The model {source} has no {' or '.join(names)}. Name a repository that has one.")


def cannot_download(source: str, error: Exception) -> EmbedderError:
    return EmbedderError(
        f"The model {source} is not cached and could not be downloaded from huggingface.co ({error}). "
        "Check its name and your connection, or copy it to a folder and name that folder as the embedder."
    )
