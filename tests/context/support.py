from graphpalace import Message
from graphpalace_plugins.hooks import Session


def tell(palace, day, *texts, wing=None):
    """A chat in which the user and the assistant take turns."""
    messages = [Message(("user", "assistant")[n % 2], text, at=day) for n, text in enumerate(texts)]
    return palace.add_messages(messages, conversation=f"{day} {texts[0][:20]}", wing=wing)


def chat_of(*texts):
    return [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(texts)]


def recalled(palace, question, *earlier, **options):
    """The block for a message, without the opening."""
    hits = palace.context.recall(question, earlier=earlier, prompt=earlier)
    return palace.context.build(question, hits, earlier=earlier, **options).text


def blocks(palace, *texts, **options):
    """What `prepare` adds to each user message, from a session that has seen nothing of the chat."""
    request = Session(palace, **{"conversation": "c", "strict": True} | options).prepare(chat_of(*texts))
    return [sent["content"].removesuffix(own) for sent, own in zip(request[::2], texts[::2], strict=True)]
