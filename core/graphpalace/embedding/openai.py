"""An OpenAI-compatible embeddings endpoint, such as Ollama's or Azure's."""

import os
from collections.abc import Sequence
from urllib.parse import SplitResult, urlsplit

from graphpalace.config import EmbeddingConfig
from graphpalace.embedding.endpoint import RefusalError, post
from graphpalace.errors import EmbedderError

_TEXTS_PER_REQUEST = 64


class OpenAIEmbedder:
    def __init__(self, model: str, config: EmbeddingConfig) -> None:
        self.name = f"openai:{model}"
        self._model, self._config = model, config
        self._texts_per_request = _TEXTS_PER_REQUEST

    def check(self) -> SplitResult:
        """The endpoint's address. There is no default: memories go only to a place that the user has named."""
        address = urlsplit(self._config.base_url or os.environ.get("OPENAI_BASE_URL", ""))
        if address.scheme not in ("http", "https") or not address.hostname or "@" in address.netloc:
            raise EmbedderError(
                f"{self.name} needs an http(s) address with no password in it. Set embedding.base_url in "
                "graphpalace.toml, or OPENAI_BASE_URL, to one such as http://localhost:11434/v1."
            )
        return address._replace(path=address.path.rstrip("/").removesuffix("/embeddings") + "/embeddings")

    def embed(self, texts: Sequence[str]) -> list[list[float]]:
        vectors: list[list[float]] = []
        done, size = 0, self._texts_per_request
        while batch := texts[done : done + size]:
            try:
                vectors += self._request(batch)
                done += len(batch)
            except RefusalError:
                if len(batch) == 1:
                    raise
                size = (len(batch) + 1) // 2
        self._texts_per_request = size  # only now is it known that the size was at fault, and not a text
        return vectors

    def _request(self, texts: Sequence[str]) -> list[list[float]]:
        address = self.check()
        body = {"model": self._model, "input": [text or " " for text in texts]}  # OpenAI refuses an empty text
        data = post(address.geturl(), self._headers(address), body, self._config.api_key_variable)
        return [item["embedding"] for item in sorted(data, key=lambda item: item.get("index", 0))]

    def _headers(self, address: SplitResult) -> dict[str, str]:
        variable = self._config.api_key_variable
        if not (key := os.environ.get(variable, "").strip()):
            return {}
        if not (key.isascii() and key.isprintable()):
            raise EmbedderError(f"The key in {variable} has a line break or a character outside ASCII. Set it again.")
        # Azure's deployments read a key from a header of their own, and an Entra token, a JWT, from the usual one.
        is_azure_key = "api-version=" in address.query and not key.startswith("eyJ")
        return {"Authorization": f"Bearer {key}"} | ({"api-key": key} if is_azure_key else {})
