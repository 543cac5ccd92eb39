"""What the animals do, against their controls."""

import itertools

import numpy as np
import pytest

from tungara.envs import Needs, World, load_scenario
from tungara.envs.engine.events import CALL, CHOICE

# Resetting alone: males who are alike, and whom hearing doesn't hurry.
ALIKE = {"animals.males.period_s": {"mean": 2.25, "sd": 0.1}, "animals.males.parameters.hurry": 0}
AHEAD = 'inputs = ["loudness"]\noutputs = ["speed"]\n[nodes.speed]\nbias = 9\n'


def simulate(scenario, settings, seconds, worlds=12):
    scenario = load_scenario(scenario, {"run.seed": 11, "run.worlds": worlds} | settings)
    world = World(scenario, Needs(events=True))
    return world, world.advance(round(seconds * scenario.world.tick_hz))


def onsets_s(scenario, settings, seconds):
    """For each world, each animal's call times."""
    world, log = simulate(scenario, settings, seconds)
    calls = log.events["kind"] == CALL
    return [
        [
            log.events["tick"][calls & (log.event_worlds == w) & (log.event_numbers == n)] / 200
            for n in range(world.n_animals)
        ]
        for w in range(world.n_worlds)
    ]


def overlap_over_chance(settings):
    pair = {"animals.males.count": 2, "animals.females.count": 0} | ALIKE | settings

    def overlap(a, b):
        return np.mean(abs(a[:, None] - b).min(axis=1) < 0.338)

    pairs = onsets_s("chorus", pair, 600)
    shifts = np.random.default_rng(0).uniform(0, 600, 10)
    chance = np.mean([overlap(a, (b + shift) % 600) for a, b in pairs for shift in shifts])
    assert min(len(male) for pair in pairs for male in pair) > 200
    return np.mean([overlap(a, b) for a, b in pairs]) / chance


def test_two_tungara_males_avoid_overlap_only_if_they_can_hear():
    assert overlap_over_chance({}) < 0.2
    assert overlap_over_chance({"animals.males.deaf": True}) == pytest.approx(1, abs=0.1)


def test_neighbours_in_a_dense_chorus_avoid_overlap_only_if_they_can_hear():
    def over_chance(settings):
        overlaps, chances = [], []
        for ring in onsets_s("chorus", {"animals.females.count": 0} | settings, 60):
            for a, b in itertools.pairwise(ring):
                overlaps.append(np.mean(abs(a[:, None] - b).min(axis=1) < 0.338))
                chances.append(2 * 0.338 * len(b) / 60)
        assert min(chances) > 0.15  # nobody is silenced
        return np.mean(overlaps) / np.mean(chances)

    assert over_chance({}) < 0.35
    assert over_chance({"animals.males.deaf": True}) == pytest.approx(1, abs=0.2)


def test_steady_noise_masks_the_neighbour_and_silences_nobody():
    assert overlap_over_chance({"world.noise_db": 60}) < 0.2
    assert overlap_over_chance({"world.noise_db": 95}) == pytest.approx(1, abs=0.1)


def test_a_male_attends_only_to_his_loudest_neighbours():
    def period_s(attend_db):
        """Of a male with one near speaker, and a busy one far away."""
        settings = ALIKE | {
            "animals.males.positions_m": [[7, 7]],
            "animals.males.attention.attend_db": attend_db,
            "animals.females.count": 0,
        }
        for name, x, every_s in ("near", 8, 3.1), ("far", 13, 0.9):
            speaker = {"species": "tungara-male", "position_m": [x, 7], "period_s": every_s}
            settings |= {f"speakers.{name}.{key}": value for key, value in speaker.items()}
        return np.mean([np.diff(male).mean() for (male,) in onsets_s("chorus", settings, 100)])

    assert period_s(7) < period_s(30) - 0.1


def phases(count, settings=()):
    """Each world's phases behind frog 0 late in a run, in turns, and how steady they are."""
    settings = {"animals.males.count": count, "animals.males.layout": "ring", **dict(settings)}
    means = []
    for first, *others in onsets_s("treefrogs", settings, 30):
        turns = [np.interp(b[(b > 15) & (b < 29)], first, np.arange(len(first))) for b in others]
        means.append([np.exp(2j * np.pi * each).mean() for each in turns])
    return np.angle(means) / (2 * np.pi) % 1, np.abs(means)


def test_two_tree_frogs_settle_in_anti_phase():
    phase, steadiness = phases(2)
    np.testing.assert_allclose(phase, 0.5, atol=0.03)
    assert steadiness.min() > 0.95
    deaf, _ = phases(2, {"animals.males.deaf": True})
    assert np.mean(abs(deaf - 0.5) < 0.05) < 0.4


def test_three_tree_frogs_settle_in_thirds_or_two_against_one():
    phase, _ = phases(3)
    patterns = np.array([[1 / 3, 2 / 3], [2 / 3, 1 / 3], [0, 0.5], [0.5, 0], [0.5, 0.5]])
    misses = abs((phase[:, None] - patterns + 0.5) % 1 - 0.5).max(axis=2).min(axis=1)
    assert np.mean(misses < 0.07) > 0.9


def test_females_find_males_only_if_they_can_hear():
    def chose(settings):
        world, log = simulate("chorus", settings, 90, worlds=4)
        made = log.events[log.events["kind"] == CHOICE]
        males = world.positions_m[log.event_worlds[log.events["kind"] == CHOICE], made["other"]]
        assert (np.hypot(made["x_m"] - males[:, 0], made["y_m"] - males[:, 1]) < 0.15).all()
        return len(made) / 32

    scattered = {"animals.males.layout": "random", "animals.males.spacing_m": 0.5}
    assert chose({}) > 0.9
    assert chose({"animals.females.deaf": True}) < 0.1
    assert chose(scattered | {"animals.females.channel": "replayed"}) < 0.4


@pytest.mark.parametrize("tick_hz", [60, 200, 1000])
def test_activations_are_counted_at_each_animals_own_rate(tick_hz):
    settings = {"world.tick_hz": tick_hz, "animals.critters.count": 4}
    settings["animals.critters.activation_hz"] = {"each": [7.5, 10, 60, 7.3]}
    world, _ = simulate("critters", settings, 20, worlds=1)
    assert world.tallies["activations"].tolist() == [[150, 200, 1200, 146]]


def test_thinking_faster_costs_more_and_moves_no_faster(write):
    own = {"count": 2, "activation_hz": {"each": [20, 200]}, "reflexes": []}
    own["brain.file"] = write(AHEAD)
    settings = {f"animals.critters.{key}": value for key, value in own.items()}
    tallies = simulate("critters", settings, 20, worlds=1)[0].tallies[0]
    np.testing.assert_allclose(tallies["distance_m"], 20, rtol=0.03)
    assert np.diff(tallies["spent_j"]) == pytest.approx(180 * 20 * 2e-5, rel=0.1)


@pytest.mark.parametrize(("ground", "still_share"), [("grass", 0.55), ("water", 0)])
def test_a_frog_hops_on_land_and_swims_in_water(write, ground, still_share):
    own = {"brain.file": write(AHEAD), "body.gait": "hop", "positions_m": [[1, 6]]}
    settings = {f"animals.critters.{k}": value for k, value in (own | {"heading_deg": 0}).items()}
    scenario = load_scenario("critters", settings | {"world.ground": ground, "run.seed": 1})
    world = World(scenario, Needs(tracks_hz=25))
    steps_m = np.diff(world.advance(1600).tracks["x_m"][0, 50:, 0])
    assert np.mean(steps_m == 0) == pytest.approx(still_share, abs=0.1)
    assert steps_m.mean() * 25 == pytest.approx(1, abs=0.1)


def test_warmth_speeds_up_calling_by_the_q10():
    def period_s(temperature_c):
        settings = {"animals.males.count": 1, "world.temperature_c": temperature_c}
        return np.mean([np.diff(male).mean() for (male,) in onsets_s("treefrogs", settings, 20)])

    assert period_s(26) == pytest.approx(0.25, rel=0.01)
    assert period_s(16) / period_s(26) == pytest.approx(1.7, rel=0.01)
