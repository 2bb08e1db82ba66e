"""An OpenAI-compatible embeddings endpoint, such as Ollama's."""

import json
import os
import time
from collections.abc import Sequence
from typing import Any
from urllib.parse import urlsplit

from graphpalace.config import EmbeddingConfig
from graphpalace.errors import EmbedderError

_TEXTS_PER_REQUEST = 64
_TIMEOUT_SECONDS = 60
_RETRY_AFTER_SECONDS = (0.5, 2.0)


class OpenAIEmbedder:
    def __init__(self, model: str, config: EmbeddingConfig) -> None:
        self.name = f"openai:{model}"
        self._model, self._config = model, config

    def check(self) -> str:
        """The endpoint's address. There is no default: memories go only to a place that the user has named."""
        base_url = self._config.base_url or os.environ.get("OPENAI_BASE_URL", "")
        address = urlsplit(base_url)
        if address.scheme not in ("http", "https") or address.username:
            raise EmbedderError(
                f"{self.name} needs an http(s) address with no password in it. Set embedding.base_url in "
                "graphpalace.toml, or OPENAI_BASE_URL, to one such as http://localhost:11434/v1."
            )
        return base_url

    def embed(self, texts: Sequence[str]) -> list[list[float]]:
        vectors = []
        for start in range(0, len(texts), _TEXTS_PER_REQUEST):
            reply = self._post({"model": self._model, "input": list(texts[start : start + _TEXTS_PER_REQUEST])})
            vectors += [item["embedding"] for item in sorted(reply["data"], key=lambda item: item.get("index", 0))]
        return vectors

    def _post(self, body: dict[str, Any]) -> Any:
        from urllib.error import HTTPError
        from urllib.request import Request, urlopen

        base_url = self.check()
        address = urlsplit(base_url)
        url = base_url.rstrip("/") + "/embeddings"
        request = Request(url, json.dumps(body).encode(), {"Content-Type": "application/json"})
        if key := os.environ.get(self._config.api_key_variable, "").strip():
            request.add_unredirected_header("Authorization", f"Bearer {key}")
        pauses = list(_RETRY_AFTER_SECONDS)
        while True:
            try:
                with urlopen(request, timeout=_TIMEOUT_SECONDS) as response:
                    return json.load(response)
            except HTTPError as error:
                error.close()
                if not pauses or (error.code != 429 and error.code < 500):
                    raise EmbedderError(
                        f"{address.netloc} answered {error.code} {error.reason} for {self.name}. "
                        f"Check the model's name, the address, and the key in {self._config.api_key_variable}."
                    ) from error
                time.sleep(pauses.pop(0))
            except OSError as error:
                raise EmbedderError(
                    f"{address.netloc} cannot be reached for {self.name}: {error}. Check that it is running."
                ) from error
