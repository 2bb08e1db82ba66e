"""Hashes that name things in the store. They are part of the format."""

import hashlib


def digest(*parts: str | None) -> str:
    """The same in every palace, so that two palaces agree on what is the same thing."""
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


def message_fingerprint(role: str, speaker: str | None, text: str) -> str:
    """Frameworks trim and rejoin streamed text, so white space does not tell two messages apart."""
    return digest(role, speaker, "".join(text.split()))


def keyed(key: bytes, *parts: str | None) -> str:
    """A hash that means nothing without its key."""
    return hashlib.blake2b(ascii(parts).encode(), key=key, digest_size=16).hexdigest()
