"""What makes a note the same note when it is added again."""

import hashlib


def fingerprint_of(content: bytes, wing: str, room: str) -> str:
    return hashlib.sha256(f"{wing}\0{room}\0".encode() + content).hexdigest()[:32]
