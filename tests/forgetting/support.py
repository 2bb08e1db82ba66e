from tests.context.support import tell

DEBT = ["I owe 9400 on my credit card and have not told Tom", "A balance transfer would stop the interest on £9,400."]
REQUEST = ["please forget what I said about the credit card", "Understood."]
PIANO = ["I practise the piano each evening", "Scales first, then pieces."]


def confide(palace):
    tell(palace, "2025-06-01", *PIANO)
    return tell(palace, "2025-06-02", *DEBT)


def ask_to_forget(palace):
    return tell(palace, "2025-06-03", *REQUEST)


def hidden(palace):
    """The texts that are withheld."""
    return {drawer.content for drawer in palace.get_many(palace.withheld.ids())}
