"""Change what a palace holds. Input is checked and embedded first, so that a transaction is short and whole."""
