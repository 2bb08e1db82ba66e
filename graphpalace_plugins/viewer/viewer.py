"""A palace's page, served."""

from typing import Self

from graphpalace import InputError, Palace
from graphpalace_plugins.viewer.server import Server
from graphpalace_plugins.viewer.site import site_of


class Viewer:
    """Serves a palace's page on loopback, from a thread, from when it is made until it is closed.

    It only reads, unless `edit` is set. Port 0 picks a free one. Raises `InputError` if `edit` is not True or False, or
    if `port` is not from 0 to 65535 or cannot be listened on.
    """

    def __init__(self, palace: Palace, *, port: int = 0, edit: bool = False) -> None:
        if not isinstance(edit, bool):
            raise InputError(f"edit must be True or False, not {edit!r}.")
        self._server = Server(site_of(palace, edit=edit), port)

    @property
    def url(self) -> str:
        """The page's address. It holds the token, so whoever has it on this machine can do all that the page can."""
        return self._server.url

    def close(self) -> None:
        """Stop serving. The palace stays open."""
        self._server.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
