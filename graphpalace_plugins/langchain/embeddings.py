"""A palace's embedder, for whatever takes LangChain embeddings."""

from langchain_core.embeddings import Embeddings

from graphpalace import EmbedderMismatchError, Palace
from graphpalace_plugins.hooks.adapting import require_palace


class PalaceEmbeddings(Embeddings):
    """Unit vectors from the palace's embedder. Adding the same texts to the palace next does not embed them again."""

    def __init__(self, palace: Palace) -> None:
        self.palace = require_palace(palace)

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        """Return a vector for each text. A long text gets the mean direction of its passages."""
        return [vector.tolist() for vector in self.palace.embeddings.documents(texts)]

    def embed_query(self, text: str) -> list[float]:
        """Return the vector of a query. Raises `EmbedderError` if the model cannot be loaded or fails."""
        vector: list[float] = self.palace.embeddings.query(text).tolist()
        return vector


def require_same_model(palace: Palace, embedding: Embeddings) -> None:
    """The palace embeds all text itself, so another model would be silently passed over."""
    if isinstance(embedding, PalaceEmbeddings) and embedding.palace is palace:
        return
    if not palace.embeddings.matches(embedding):
        raise EmbedderMismatchError(
            f"This {type(embedding).__name__} gives other vectors than the palace's embedder, "
            f"{palace.embeddings.name}. Leave it out, or open the palace with it: Palace(path, embedder=...)."
        )
