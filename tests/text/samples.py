import base64
import random


def image(size):
    """A data URI of so many bytes."""
    return "data:image/png;base64," + base64.b64encode(random.Random(size).randbytes(size)).decode()
