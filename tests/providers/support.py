from graphpalace import Palace
from tests.support import WordEmbedder, said

NOTES = {
    "locker": "Tangerine", "ferry": "Skarven", "dentist": "Okafor", "bicycle": "Brompton",
    "parrot": "Mango", "landlord": "Haugen", "cabin": "Geilo", "violin": "Cremona",
}  # fmt: skip


def opened(path, **options):
    """With no wake-up, a memory comes only with the question that it answers."""
    return Palace(path, embedder=WordEmbedder(width=512), config={"context": {"wake_up_tokens": 0}}, **options)


def furnished(palace):
    palace.add_many([f"The {topic} is {value}" for topic, value in NOTES.items()])
    palace.add("A handbook", collection="docs")
    return palace


def about(topic):
    return f"What is my {topic}?"


def questions(palace):
    return [text for role, text in said(palace) if role == "user"]
