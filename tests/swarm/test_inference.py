import math

import numpy as np
import pytest

from graphpalace.swarm.agents import make_agents
from graphpalace.swarm.colony import WINDOW, Colony, Cues, Outcome, converged
from graphpalace.swarm.inference import Belief, annealed, free_energy, merge, softmax


def test_an_observation_moves_only_its_own_belief():
    belief = Belief.flat(2, 20, 0.1).observe(0, 9, 1)
    assert belief.mean == pytest.approx([10, 20])
    assert belief.precision == pytest.approx([1.1, 0.1])


def test_merging_evidence_equals_seeing_it_all():
    prior, nothing = Belief.flat(2, 0.5, 3), Belief.flat(2)
    merged = merge([prior, nothing.observe(0, 1, 1), nothing.observe(0, 0, 2), nothing])
    assert np.allclose(merged, prior.observe(0, 1, 1).observe(0, 0, 2))


@pytest.mark.parametrize(
    ("term", "most"), [("novelty", -1), ("reward", -1), ("goal", -1), ("exploitation", -0.5), ("exploration", 0.3)]
)
def test_no_term_of_the_free_energy_can_swamp_the_rest(term, most):
    terms = dict.fromkeys(["novelty", "reward", "goal", "exploitation", "exploration"], np.zeros(3))
    assert free_energy(**terms | {term: np.array([-4, 0.5, 10])}) == pytest.approx([0, most / 2, most])


def test_a_colder_choice_is_surer():
    energy = np.array([-1.0, 0.0])
    assert softmax(energy, 1)[0] == pytest.approx(math.e / (1 + math.e))
    assert softmax(energy, 1e-6).tolist() == [1, 0]


@pytest.mark.parametrize(
    ("schedule", "values"),
    [("linear", [1, 0.775, 0.1]), ("exponential", [1, 0.472, 0.05]), ("cosine", [1, 0.868, 0.1])],
)
def test_annealing(schedule, values):
    assert [annealed(schedule, progress) for progress in (0, 0.25, 1.5)] == pytest.approx(values, abs=0.001)


def test_each_archetype_has_its_own_goal():
    agents, wings = make_agents(5, 3), np.array([0, 1, 2])
    agents[0].last_find = 7
    turns = [Belief(np.array(means), np.ones(3)) for means in ([0, 0, 1.0], [1.0, 0, 0])]
    assert {agent.archetype.name: [agent.goal(belief, wings) for belief in turns] for agent in agents} == {
        "balanced": [(None, 7), (None, 7)],
        "explorer": [(None, None), (None, None)],
        "exploiter": [(2, None), (0, None)],
        "specialist": [(2, None), (2, None)],
        "generalist": [(1, None), (2, None)],
    }


def test_convergence_needs_two_signs():
    dry, busy, flat, rising = [0] * WINDOW, [1] * WINDOW, [1.0] * WINDOW, list(range(WINDOW))
    assert converged(dry, flat, 500)
    assert converged(dry, rising, 3)
    assert not converged(dry, rising, 500)
    assert not converged(busy, rising, 3)
    assert not converged(dry[1:], flat[1:], 3)


def swarm(batches, is_faulty, cycles):
    cues = Cues(np.arange(batches) % 10, np.ones((batches, 1)), np.ones(batches), np.zeros(10), np.ones(batches, bool))
    colony, visited = Colony(cues, 5, "cosine", np.random.default_rng(0)), []

    def inspect(batch):
        visited.append(batch)
        return Outcome(int(is_faulty(batch)), [0])

    for cycle, _ in enumerate(colony.cycles(inspect, lambda _: None, lambda: len(visited) / 5 / cycles, lambda: True)):
        if cycle == cycles:
            break
    return colony, visited


def test_the_swarm_learns_where_the_faults_are():
    _, visited = swarm(1000, lambda batch: batch % 10 == 4, cycles=20)
    assert sum(batch % 10 == 4 for batch in visited) > 50  # chance gives 10


def test_pheromones_stay_bounded_when_every_inspection_finds_something():
    colony, visited = swarm(2600, lambda _: True, cycles=500)
    assert len(set(visited)) == 2500
    assert 1 < colony.highest <= 5


def test_a_swarm_that_finds_nothing_stops():
    assert len(swarm(1000, lambda _: False, cycles=500)[1]) == 5 * WINDOW
