"""A model2vec static model: the mean of a text's token vectors."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from graphpalace.embedding import hub

if TYPE_CHECKING:
    from model2vec import StaticModel


class StaticEmbedder:
    def __init__(self, source: str) -> None:
        self._source = hub.canonical(source)
        self.name = f"model2vec:{self._source}"

    @cached_property
    def _model(self) -> "StaticModel":
        from model2vec import StaticModel

        at_hand = hub.local_folders(self._source)
        try:
            return StaticModel.from_pretrained(self._source, force_download=False)
        except Exception as error:
            if at_hand:
                raise
            raise hub.cannot_download(self._source, error) from error

    def check(self) -> None:
        hub.check(self._source)

    def embed(self, texts: Sequence[str]) -> ArrayLike:
        return self._model.encode(texts, max_length=None)
