"""Order the candidates for a query, by terms, vectors, the shape of the chat and feedback."""
