import random

from benchmarks import five_parts


def test_the_evaluation_fails_wrong_answers():
    question = five_parts.Question("part", "a c", [{"a", "b"}, {"c"}], 2, list)
    assert question.score(["c", "a"]) == 1
    assert question.score(["a", "b"]) == question.score(["c", "c"]) == 0.5
    assert question.score([]) == question.score(["a c"]) == question.score(["x", "y", "a", "c"]) == 0


def test_the_evaluations_gold_is_not_the_graphs_answer(palace):
    palace.add("a wing to plant in")
    planter = five_parts.Planter(palace, random.Random(0))
    question = next(five_parts.contradiction_questions(planter, "part", with_facts=True))
    assert question.score(question.by_graph()) == 1
    (pair,) = palace.facts.contradictions()
    palace.facts.retract(pair.first.subject, pair.first.predicate, pair.first.object)
    assert question.score(question.by_graph()) == 0
