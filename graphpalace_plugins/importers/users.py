"""Keep apart the people whose memories share one file."""

from collections.abc import Iterable

from graphpalace import InputError
from graphpalace_plugins.importers.contract import Skip
from graphpalace_plugins.importers.source import Source

_USERS_TO_NAME = 10


class Users:
    """A file with one user goes to any tenant. From one with several, only the user named as the tenant is taken."""

    def __init__(self, source: Source, tenant: str, users: Iterable[str | None], other_way: str = "") -> None:
        names: dict[str, None] = {}
        for user in users:
            if user == tenant or (user is not None and len(names) <= _USERS_TO_NAME):
                names[user] = None
        self._only = tenant if len(names) > 1 else None
        if self._only is not None and tenant not in names:
            shown = [f"{name!r:.80}" for name in names][:_USERS_TO_NAME] + ["..."] * (len(names) > _USERS_TO_NAME)
            raise InputError(
                f"{source} has more than one user_id ({', '.join(shown)}), and they must not share a memory. "
                f"Import it once for each, as in: graphpalace --tenant {shown[0]} import PATH. {other_way}".strip()
            )

    def refusal(self, user: str | None, where: str) -> Skip | None:
        if self._only in (None, user):
            return None
        return Skip("another user_id" if user else "no user_id, in a file of several users", where=where)
