"""What grouping saves when facts are written into a block, in cl100k tokens. A language model made up these facts."""

from datetime import UTC, datetime, timedelta

from benchmarks.context import tokens
from graphpalace import Fact, Palace

MESSAGES = [
    ["user lives_in Oslo", "user works_at the ferry company"],
    ["user has_daughter Lena", "Lena is_allergic_to peanuts"],
    ["user is vegetarian"],
    ["user has_sister Ines", "Ines loves climbing"],
    ["Ines has_birthday 14 March"],
    ["user has_dog Rex", "Rex is_a border collie"],
    ["user works_as backend engineer"],
    ["user is_learning Norwegian"],
    ["Lena goes_to Sagene school", "Lena plays the violin"],
    ["user is_married_to Tomas"],
    ["Tomas works_as nurse", "Tomas works_at Ullevål hospital"],
    ["user drives a 2017 Nissan Leaf"],
    ["user reports_to Priya"],
    ["user prefers short answers", "user dislikes emoji"],
    ["Rex takes Apoquel"],
    ["Ines lives_in Porto"],
    ["user is_training_for a half marathon", "user has_injury a sore left knee"],
    ["Priya leads the booking team"],
    ["user uses Neovim", "user writes Python"],
    ["Lena is_aged 9"],
]
_START = datetime(2026, 1, 10, 9, 12, tzinfo=UTC)


def stored(palace: Palace, *, extracted: bool) -> list[Fact]:
    facts = []
    for number, triples in enumerate(MESSAGES):
        at = _START + number * timedelta(days=3, minutes=37)
        for subject, predicate, target in (triple.split(" ", 2) for triple in triples):
            fact = (
                palace.facts.add(subject, predicate, target, valid_from=at, confidence=0.7, statement_type="inference")
                if extracted
                else palace.facts.add(subject, predicate, target)
            )
            facts.append(fact)
    return facts


def rows() -> list[list[str]]:
    table = []
    with Palace(":memory:") as palace:
        for name, extracted in (("extracted", True), ("plain", False)):
            every = stored(palace.for_tenant(name), extracted=extracted)
            for facts in (every[:12], every):
                block = palace.context.build("", [], facts=facts, max_tokens=10_000).text
                grouped = tokens("\n".join(block.splitlines()[2:-1]))
                listed = tokens("\n".join(["Facts:", *(f"- {fact}" for fact in facts)]))
                table.append([f"{len(facts)} {name}", str(listed), str(grouped), f"{1 - grouped / listed:.0%}"])
    return table


if __name__ == "__main__":
    for row in rows():
        print(f"| {' | '.join(row)} |")
