"""Rules that are drawn at random do the same however they are run."""

import random

import numpy as np
import pytest

from tungara.agents import load_plugin
from tungara.envs import Needs, World, load_scenario
from tungara.envs.engine.events import CALL
from tungara.envs.snapshots import restore, snapshot

RULE = """
import math
import numpy as np
from tungara.agents import Behaviour, trait

class Drawn(Behaviour):
    gain: float = trait(0.5, low=0, high=1)
    rounds: int = trait(2, low=1, high=3)
    a: float = 0.1
    b: float = -0.2
    due_s: float = 0.3
    count: int = 0
    flag: bool = False
    past = np.zeros(3)

    def step(self, senses, actions):
        {statements}
        if senses.time_s >= self.due_s:
            actions.call, actions.repeats = 1, self.count % 4
            actions.level_db = 80 + 5 * self.b
            self.due_s = senses.time_s + 0.8 + 0.3 * (self.a + self.past.mean())

class Plain(Drawn):
    compiled = False
"""
NUMBERS = [
    *("self.a", "self.b", "self.gain", "self.rounds", "self.past[self.count % 3]", "self.flag"),
    *("senses.uniform()", "senses.normal(1)", "senses.level_db / 80", "senses.left_db.max() / 80"),
]
SUMS = ["({} + {})", "({} - {})", "({} * {})", "({} / (1 + abs({})))", "max({} + 0.0, {} + 0.0)"]
TESTS = ["senses.call_began", "senses.hearing_call", "not self.flag", "{} > 0.37", "{} < -0.11"]
STATEMENTS = [
    "self.a = math.tanh({number})",
    "self.b = math.sin({number}) if {test} else self.a",
    "self.flag = bool({test})",
    "if {test}: self.count += 1",
    "for k in range(self.rounds): self.past[k] = math.tanh({number}) / 2",
    "actions.turn, actions.speed = {number}, self.gain",
]


def drawn_rule(seed):
    rng = random.Random(seed)

    def number(depth=2):
        if not depth:
            return rng.choice(NUMBERS)
        return rng.choice(SUMS).format(number(depth - 1), number(rng.randrange(depth)))

    lines = [
        line.format(number=number(), test=rng.choice(TESTS).format(number()))
        for line in rng.sample(STATEMENTS, len(STATEMENTS))
    ]
    return RULE.format(statements="\n        ".join(lines))


def world_of(kind, seed, worlds=1, threads=1):
    own = {"behaviour": kind, "count": 3, "size": 1, "parameters.gain": {"low": 0, "high": 1}}
    changes = {f"animals.males.{key}": value for key, value in own.items()}
    changes |= {"animals.females.count": 0, "run.seed": seed, "run.worlds": worlds}
    return World(load_scenario("chorus", changes), Needs(events=True), threads=threads)


def calls(world, ticks):
    results = world.advance(ticks)
    return results.events[(results.events["kind"] == CALL) & (results.event_worlds == 0)].tolist()


@pytest.mark.parametrize("seed", [0, 1, *(pytest.param(k, marks=pytest.mark.slow) for k in (2, 3))])
def test_a_rule_calls_alike_in_python_in_a_batch_and_after_a_restart(seed, write):
    kinds = load_plugin(write(drawn_rule(seed), "drawn.py"))
    alone, plain = world_of(kinds["Drawn"], seed), world_of(kinds["Plain"], seed)
    expected = calls(alone, 1000)
    assert len(expected) > 9
    assert calls(plain, 1000) == expected
    for name in "a", "b", "count", "flag", "past":
        states = (world.behaviour_state("males")[name] for world in (alone, plain))
        np.testing.assert_allclose(*states, atol=1e-9)

    batch, later = (world_of(kinds["Drawn"], seed, 5 + seed, threads) for threads in (2, 1))
    first = calls(batch, stop := 333 + 100 * seed)
    restore(later, snapshot(batch))
    assert first + calls(later, 1000 - stop) == expected
    same = later.behaviour_state("males") == alone.behaviour_state("males")
    assert same[0].all()
    assert not same[1:].any()
