"""What the five-part evaluation plants in a palace. A model wrote all of it, so its labels are model-labelled."""

SYLLABLES = "bar dov fen gal hes jor kel lum mar nis orv pel ras sol tav ulm ver wen yar zel".split()

LINKS = [
    "I heard that {} shares an office with {}.",
    "Last spring {} sold a van to {}.",
    "It turns out {} is a cousin of {}.",
    "These days {} rents a garage from {}.",
    "At college {} was tutored by {}.",
    "For years {} did the accounts for {}.",
]

ASIDES = [
    "I ran into {} at the post office.",
    "Apparently {} has a bad cold this week.",
    "We should send {} a birthday card.",
    "I still owe {} a phone call.",
    "It seems {} is well connected in town.",
]

# For each predicate that has one value at a time: two ways to state it, and some values.
ATTRIBUTES = {
    "born_in": (["I think {} was born in {}.", "The birthplace of {} is {}."], ["Ghent", "Turku", "Graz", "Split"]),
    "blood_type": (["The card says {} has blood type {}.", "We know {} is group {}."], ["A", "B", "AB", "O"]),
    "birth_year": (["I was told {} was born in {}.", "The birth year of {} is {}."], ["1971", "1978", "1984", "1990"]),
    "eye_colour": (["I recall {} has {} eyes.", "The eyes of {} are {}."], ["blue", "brown", "green", "grey"]),
}
CITIES = ["Leeds", "Porto", "Malmo", "Lyon", "Brno"]
LANGUAGES = ["Dutch", "Polish", "Greek", "Finnish"]
