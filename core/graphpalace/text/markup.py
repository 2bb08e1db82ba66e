"""The parts of a text that are neither indexed nor given to the model."""

import re

_HIDDEN = re.compile(r"<think>.*?(?:</think>\s*|\Z)|data:[\w/+.-]+;base64,[\w+/=]+", re.DOTALL)


def readable(text: str) -> str:
    """The text without inline reasoning and data URIs."""
    return _HIDDEN.sub("", text)
