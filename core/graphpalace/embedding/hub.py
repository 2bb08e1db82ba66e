"""Find a model's files in a folder or in Hugging Face's cache, and download them only if they are in neither.

A source is a folder's full path, a repository's id, or `id@revision`.
"""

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

    repository, revision = _parts(source)
    cache = Path(HF_HUB_CACHE, "--".join(["models", *repository.split("/")]))
    ref = cache / "refs" / revision
    snapshot = cache / "snapshots" / (ref.read_text().strip() if os.access(ref, os.R_OK) else revision)
    return [snapshot] if os.access(snapshot, os.R_OK) else []


def _parts(source: str) -> tuple[str, str]:
    repository, _, revision = source.partition("@")
    return repository, revision or "main"


def check(source: str) -> None:
    if not local_folders(source):
        raise EmbedderError(f"The model {source} is not downloaded yet. The next add or search will fetch it.")


def at_hand(source: str, names: Sequence[str]) -> Path | None:
    paths = (folder / name for folder in local_folders(source) for name in names)
    return next((path for path in paths if path.is_file()), None)


def find(source: str, names: Sequence[str]) -> Path:
    """The first of the named files that the model has."""
    if path := at_hand(source, names):
        return path
    if Path(source).is_absolute():
        raise EmbedderError(f"The model folder {source} has no {' or '.join(names)}. Add it, or name another folder.")
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import RemoteEntryNotFoundError

    repository, revision = _parts(source)
    for name in names:
        try:
            return Path(hf_hub_download(repository, name, revision=revision))
        except RemoteEntryNotFoundError:
            continue
        except Exception as error:
            raise cannot_download(source, error) from error
    raise EmbedderError(f"The model {source} has no {' or '.join(names)}. Name a repository that has one.")


def fetch_beside(source: str, weights: Sequence[str], names: Sequence[str]) -> None:
    """Download the external data of the first of `weights` that a repository has, then those of `names` that it has."""
    from huggingface_hub import hf_hub_download, model_info

    repository, revision = _parts(source)
    if cached := at_hand(source, weights):  # the branch may have moved on since
        snapshot = local_folders(source)[0]
        revision, weights = snapshot.name, [cached.relative_to(snapshot).as_posix()]
    try:
        files = [file.rfilename for file in model_info(repository, revision=revision, timeout=10).siblings or ()]
        first = [name for name in weights if name in files][:1]
        data = [file for name in first for file in files if file.startswith((f"{name}_data", f"{name}.data"))]
        for name in [*data, *(name for name in names if name in files)]:
            hf_hub_download(repository, name, revision=revision)
    except Exception as error:
        raise cannot_download(source, error) from error


def cannot_download(source: str, error: Exception) -> EmbedderError:
    return EmbedderError(
        f"The model {source} is not cached and could not be downloaded from huggingface.co ({error}). "
        "Check its name and your connection, or copy it to a folder and name that folder as the embedder. "
        'Or pass embedder="hashed", which needs no download but matches only spellings: graphpalace reembed hashed'
    )
