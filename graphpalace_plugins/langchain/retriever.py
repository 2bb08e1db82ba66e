"""A LangChain retriever over a palace's search."""

import asyncio
from datetime import date, datetime
from typing import Any

from langchain_core.callbacks import AsyncCallbackManagerForRetrieverRun, CallbackManagerForRetrieverRun
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from pydantic import ConfigDict, ValidationError

from graphpalace import InputError, Palace
from graphpalace_plugins.hooks.withholding import search_allowed
from graphpalace_plugins.langchain import checks
from graphpalace_plugins.langchain.documents import as_document

_OPTIONS = ("k", "wing", "room", "conversation", "since", "until", "where", "now", "mode", "collection")


class PalaceRetriever(BaseRetriever):
    """Finds one tenant's drawers. The options are those of `Palace.search`, and `invoke` can override each.

    What is withheld is left out. A document's metadata has the drawer's own, and its wing, room, time,
    `score` and `similarity`.

    Raises `InputError` for an option that is unknown or of the wrong type.
    """

    # A misspelled filter would widen the search, and a coerced value would search for something else.
    model_config = ConfigDict(extra="forbid", strict=True)

    palace: Palace
    k: int = 4
    wing: str | None = None
    room: str | None = None
    conversation: str | None = None
    since: datetime | date | str | None = None
    until: datetime | date | str | None = None
    where: dict[str, Any] | None = None
    now: datetime | date | str | None = None
    mode: str = "hybrid"
    collection: str | None = None

    def __init__(self, palace: Palace, **options: Any) -> None:
        try:
            super().__init__(**{"palace": palace, **options})
        except ValidationError as error:
            problem = error.errors()[0]
            raise InputError(
                f"PalaceRetriever cannot take {problem['loc'][0]}={problem['input']!r}. {problem['msg']}. "
                f"It takes a Palace, and {', '.join(_OPTIONS)}."
            ) from None

    def _get_relevant_documents(
        self, query: str, *, run_manager: CallbackManagerForRetrieverRun, **overrides: Any
    ) -> list[Document]:
        return self._search(query, overrides)

    async def _aget_relevant_documents(
        self, query: str, *, run_manager: AsyncCallbackManagerForRetrieverRun, **overrides: Any
    ) -> list[Document]:
        return await asyncio.to_thread(self._search, query, overrides)

    def _search(self, query: str, overrides: dict[str, Any]) -> list[Document]:
        checks.known_options(_OPTIONS, sorted(overrides.keys() - {"verbose"}), "PalaceRetriever")
        options = {name: overrides.get(name, getattr(self, name)) for name in _OPTIONS}
        return [as_document(hit) for hit in search_allowed(self.palace, query, **options)]
