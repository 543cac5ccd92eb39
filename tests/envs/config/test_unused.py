"""A setting that does nothing says so."""

import shutil

import numpy as np
import pytest

from tungara.agents.reflexes import REFLEX_FOLDER
from tungara.agents.species import SPECIES_FOLDER
from tungara.agents.traits import usual_value
from tungara.core.files import built_in
from tungara.envs import World, load_scenario
from tungara.envs.checks.world import world_notes
from tungara.envs.config.loading import SCENARIO_FOLDER
from tungara.envs.config.notes import scenario_notes
from tungara.envs.config.unused import why_idle


@pytest.mark.parametrize(
    ("name", "key", "value", "why"),
    [
        ("chorus", "animals.males.brain.hidden", 4, 'behaviour is "resetter"'),
        ("chorus", "animals.males.parameters.coupling", 0.1, 'behaviour is "resetter"'),
        ("chorus", "animals.males.body.speed_m_per_s", 2, 'gait is "still"'),
        ("chorus", "animals.males.reach_m", 1, "approach nobody"),
        ("chorus", "animals.females.size", {"mean": 1, "sd": 0.1}, "never calls"),
        ("chorus", "food.radius_m", 1, "food.patches is 0"),
        ("chorus", "evolve.traits.coupling", [0, 1], 'behaviour is "resetter"'),
        ("critters", "animals.critters.period_s", 1, 'behaviour is "net"'),
        ("critters", "world.bank_m", 1, 'ground is "grass"'),
        ("pond", "animals.critters.life.catch_j", 5, "not predators"),
    ],
)
def test_a_setting_that_nothing_reads_is_noted(name, key, value, why):
    (note,) = scenario_notes(load_scenario(name, {key: value}))
    assert note.startswith(f"{key} has no effect")
    assert why in note


@pytest.mark.parametrize(
    ("settings", "key"),
    [
        ({"speakers.s.species": "bullfrog", "speakers.s.start_s": 90}, "speakers.s.start_s"),
        ({"animals.males.start_s": {"low": 90, "high": 99}}, "animals.males.start_s"),
        ({"interventions": [{"time_s": 90, "who": 0, "deaf": True}]}, "interventions[1].time_s"),
    ],
)
def test_what_would_happen_after_the_end_is_noted(settings, key):
    assert scenario_notes(load_scenario("chorus", settings)) == [
        f"{key}: 90 s never comes, since run.seconds is 60"
    ]
    assert not scenario_notes(load_scenario("chorus", settings | {"run.seconds": 91}))


@pytest.mark.parametrize(
    ("name", "settings", "words"),
    [
        ("arena", {"world.temperature_c": 18}, "neither what speakers play"),
        ("chorus", {"world.humidity_percent": 0.9}, "did you mean 90"),
        ("chorus", {"world.noise_db": -18}, "not dB below full scale"),
        ("chorus", {"world.noise_file": "road.wav"}, "set world.noise_db"),
    ],
)
def test_a_setting_that_will_surprise_is_noted(name, settings, words):
    (note,) = scenario_notes(load_scenario(name, settings))
    assert words in note


def test_a_common_reward_that_no_group_is_left_with_is_noted():
    common = {"evolve.reward": {"calls": 1}}
    assert not scenario_notes(load_scenario("forage", common))
    own = {"evolve.rewards": {"critters": {"food_s": 1}}}
    (note,) = scenario_notes(load_scenario("forage", common | own))
    assert note.startswith("evolve.reward has no effect")


def test_a_reflex_with_nothing_to_react_to_is_noted(tmp_path):
    own = {"animals.females.reflexes": [shutil.copy(REFLEX_FOLDER / "flee.fll", tmp_path)]}
    (note,) = world_notes(World(load_scenario("chorus", own)))
    assert "flee.fll reads threat, which is always 0" in note
    assert not world_notes(World(load_scenario("bats", own)))


def test_a_species_file_that_forgets_its_behaviour_is_noted(write):
    toad = write("period_s = 4\ncall.notes.a = { duration_s = 1, pitch_hz = 900 }", "toad.toml")
    (note,) = scenario_notes(load_scenario("chorus", {"animals.males.species": toad}))
    assert 'period_s has no effect, since their behaviour is "net"' in note


def test_reshaping_a_brain_that_a_file_replaces_is_said_aloud():
    with pytest.warns(UserWarning, match="brain.hidden has no effect, since brain.file replaces"):
        load_scenario("critters", {"animals.critters.brain.hidden": 4}, brain="relay")


def test_what_is_built_in_has_no_notes(tmp_path):
    for name in built_in(SCENARIO_FOLDER):
        world = World(load_scenario(name, {"run.worlds": 1}))
        assert world_notes(world) == []
    for path in built_in(SPECIES_FOLDER).values():
        copy = shutil.copy(path, tmp_path)
        assert scenario_notes(load_scenario("bats", {"animals.new.species": copy})) == []


@pytest.mark.parametrize("name", ["chorus", "treefrogs", "critters", "bats", "territory", "forage"])
def test_the_traits_that_are_called_idle_change_nothing(name):
    scenario, changes = load_scenario(name, {"run.seed": 1, "run.worlds": 1}), {}
    for group, settings in scenario.animals.items():
        for trait, value, limits in settings.traits():
            key = f"animals.{group}.{settings.trait_keys().get(trait, [trait])[0]}"
            if why_idle(scenario, key):
                changes[key] = min(1.3 * usual_value(value) + 0.1, limits.high)
    usual, changed = World(scenario), World(load_scenario(scenario, changes))
    for world in usual, changed:
        world.advance(round(12 * scenario.world.tick_hz))
    assert len(changes) > 12
    assert (usual.tallies == changed.tallies).all()
    np.testing.assert_array_equal(usual.positions_m, changed.positions_m)


@pytest.mark.parametrize("key", ["world.noise_file", "speakers.s.file"])
def test_a_recording_outside_the_bands_is_noted(key, tone):
    def notes(**settings):
        settings |= {key: tone(14_000), "world.noise_db": 50}
        return world_notes(World(load_scenario("critters", settings)))

    (note,) = notes()
    assert note.startswith(key.removesuffix(".file"))
    assert notes(**{"world.high_hz": 16_000}) == []


def test_a_still_body_that_is_meant_to_move_is_noted(tmp_path):
    mine = shutil.copy(REFLEX_FOLDER / "flee.fll", tmp_path / "mine.fll")
    changes = {"animals.males.reflexes": [mine], "animals.females.body.gait": "still"}
    changes["animals.bats.species"] = "bat"
    males, females = world_notes(World(load_scenario("chorus", changes)))
    assert "mine.fll can't move them" in males
    assert "the chooser can't move them" in females


def test_a_reflex_without_rules_is_noted(write):
    empty = write((REFLEX_FOLDER / "edge.fll").read_text().replace("rule:", "# rule:"), "mine.fll")
    (note,) = world_notes(World(load_scenario("critters", {"animals.critters.reflexes": [empty]})))
    assert "mine.fll has no rules" in note


@pytest.mark.parametrize(
    ("sense", "term", "idle"),
    [
        ("energy", "Ramp 20 80", True),
        ("energy", "Ramp 20 2", False),
        ("energy", "Triangle 0.4 0.40001 0.40002", False),
        ("energy", "Gaussian 50 5", True),
        ("energy", "Discrete 0 0 1 0 2 1", True),
        ("energy", "Function x - 3", False),
        ("loudness", "Ramp 40 60", True),
        ("loudness", "Ramp 1.5 2", False),
        ("threat_side", "Rectangle -1 -0.5", False),
        ("threat", "Rectangle -1 -0.5", True),
        ("food", "Triangle 0.2 0.5 0.8", True),
        ("threat", "Ramp 0.6 1\n  range: 0 0.5\n  lock-range: true", True),
    ],
)
def test_a_reflexs_term_that_its_sense_never_reaches_is_noted(write, sense, term, idle):
    text = (REFLEX_FOLDER / "rest.fll").read_text().replace("Ramp 0.2 0.02", term)
    mine = write(text.replace("energy", sense), "mine.fll")
    notes = world_notes(World(load_scenario("critters", {"animals.critters.reflexes": [mine]})))
    assert sum(f"mine.fll, line 5: '{sense} is spent' never holds" in n for n in notes) == idle


@pytest.mark.parametrize(
    ("settings", "note"),
    [
        ({"brain.taps_s": [0, 0.05]}, "taps_s: 0.05 s gives the same as 0 s"),
        ({"brain.taps_s": [0.2, 0.25, 0.29]}, "taps_s: 0.25 s gives the same as 0.2 s (and 1 "),
        ({"brain.relays_s": [0.05]}, "relays_s: 0.05 s gives the same as 0 s"),
        ({"brain.taps_s": [0, 0.1]}, None),
        ({"brain.taps_s": [0, 0.05], "activation_hz": {"low": 5, "high": 20}}, None),
        ({}, None),
    ],
)
def test_given_delays_that_come_to_one_activation_at_a_fixed_rate_are_noted(settings, note):
    changes = {f"animals.critters.{k}": v for k, v in ({"activation_hz": 5} | settings).items()}
    notes = world_notes(World(load_scenario("critters", changes)))
    assert [note in each and "multiples of 0.2 s" in each for each in notes] == [True] * bool(note)
