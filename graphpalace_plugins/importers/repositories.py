"""Name the git repository that a folder is in. It reads git's files, so git need not be installed."""

from contextlib import suppress
from pathlib import Path


def repository_name(folder: Path) -> str | None:
    """The same name from every subfolder and worktree. A repository at home holds dotfiles, and is no project."""
    with suppress(OSError, ValueError, RuntimeError):
        folder, home = folder.resolve(), Path.home().resolve()
        for top in (folder, *folder.parents):
            if top != home and (top / ".git").exists():
                return _main_checkout(top).name.removesuffix(".git").strip() or None
    return None


def _main_checkout(top: Path) -> Path:
    """A worktree's .git is a file, which leads to the data that all the worktrees share."""
    try:
        own = top / (top / ".git").read_text(encoding="utf-8").removeprefix("gitdir:").strip()
        shared = (own / (own / "commondir").read_text(encoding="utf-8").strip()).resolve()
    except (OSError, ValueError):  # the main checkout itself, or a submodule
        return top
    return shared.parent if shared.name.startswith(".") else shared
