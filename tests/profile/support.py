from tests.context.support import tell

ALLERGY, RULE = "I'm badly allergic to sesame.", "Always give me prices in euros."


def say(palace, *texts, day="2025-01-10", wing=None):
    """The user's messages of one chat, each of which gets a reply."""
    return tell(palace, day, *(part for text in texts for part in (text, "Noted.")), wing=wing)[::2]


def listed(palace, **options):
    return [entry.text for entry in palace.profile.list(**options)]
