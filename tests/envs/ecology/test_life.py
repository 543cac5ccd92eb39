"""Births, deaths, inheritance and food that runs out."""

import pickle
from pathlib import Path

import numpy as np
import pytest

from tungara.core.errors import InputError
from tungara.envs import Needs, World, load_scenario
from tungara.envs.ecology.food import NOWHERE_M
from tungara.envs.ecology.state import AGED, BORN, EATEN, NOBODY, REMOVED, STARVED
from tungara.envs.snapshots import restore, snapshot

PLAIN = Path(__file__).parents[2] / "plain-pond.toml"
PAIR = {
    "count": 8,
    "life.founders": 2,
    "body.gait": "still",
    "area_m": [0.2, 0.2],
    "life.lifespan_s": 1000,
    "life.dispersal_m": 20,
    **{f"energy.{cost}": 0 for cost in ("rest_w", "activation_j", "voice_w")},
}
RICH = {"life.immigrants_per_s": 0.3, "life.loci": {"level_db": 3}}
ALONE = {"animals.bats.count": 0, "food.patches": 0}


def pond(own=None, other=None, needs=None, threads=1, source=PLAIN):
    settings = {f"animals.critters.{key}": value for key, value in (own or {}).items()}
    scenario = load_scenario(source, {"run.seed": 3} | settings | (other or {}))
    return World(scenario, needs or Needs(events=True), threads=threads)


def young(lives):
    return lives[(lives["fate"] == BORN) & (lives["individual"]["mother"] != NOBODY)]


def same(one, other):
    return one.keys() == other.keys() and all(one[k].tobytes() == other[k].tobytes() for k in one)


def test_two_that_meet_each_bear_a_clutch_and_pay_for_it():
    world = pond(PAIR, ALONE)
    assert not len(young(world.advance(49).lives))
    born = young(world.advance(1).lives)["individual"]
    assert born[["mother", "father"]].tolist() == [(0, 1)] * 3 + [(1, 0)] * 3
    assert born["id"].tolist() == list(range(8, 14))
    np.testing.assert_allclose(world.animals["reserve_j"][0], [12, 12, 6, 6, 6, 6, 6, 6])


@pytest.mark.parametrize(("mates", "births"), [(True, 0), (False, 6)])
def test_one_out_of_reach_breeds_only_if_it_needs_no_mate(mates, births):
    world = pond(PAIR | {"area_m": [40, 40], "life.mates": mates}, ALONE)
    assert len(young(world.advance(300).lives)) == births


def test_young_for_whom_there_is_no_room_are_counted_and_not_paid_for():
    world = pond(PAIR | {"count": 4}, ALONE)
    world.advance(50)
    assert world.ecology.census()[["alive", "unborn"]].tolist() == [(4, 4)]
    assert world.animals["reserve_j"].sum() == pytest.approx(60)


@pytest.mark.parametrize(
    ("own", "other", "fate", "tick"),
    [
        ({"energy.rest_w": 10.5}, {}, STARVED, 30),
        ({"life.lifespan_s": 7}, {}, AGED, 70),
        ({}, {"interventions": [{"time_s": 1.2, "who": 0, "present": False}]}, REMOVED, 15),
        ({}, {"animals.bats.count": 1, "animals.bats.reach_m": 99}, EATEN, 5),
    ],
)
def test_each_death_has_its_cause(own, other, fate, tick):
    lives = pond(PAIR | {"life.founders": 1} | own, ALONE | other).advance(200).lives
    assert lives[["fate", "tick"]].tolist() == [(BORN, 0), (fate, tick)]


def test_one_that_is_put_back_is_a_new_individual_with_no_parents():
    moves = [{"time_s": t, "who": 0, "present": t > 1} for t in (1, 2)]
    lives = pond(PAIR | {"life.founders": 1}, ALONE | {"interventions": moves}).advance(40).lives
    assert lives["individual"][["id", "mother"]].tolist() == [(0, NOBODY), (0, NOBODY), (8, NOBODY)]


@pytest.mark.parametrize("crossover", [0, 0.5, 1])
def test_without_mutation_each_gene_is_a_parents(crossover):
    exact = {"life.mutation_rate": 0, "life.trait_step": 0, "life.crossover": crossover}
    world = pond(PAIR | exact | {"level_db": {"each": [70, 90]}}, ALONE)
    world.advance(50)
    genes = world.ecology.stock("critters").genes
    differ = genes[0] != genes[1]
    assert ((genes[2:5] == genes[0]) | (genes[2:5] == genes[1])).all()
    assert (genes[2:5] == genes[1])[:, differ].mean() == pytest.approx(crossover, abs=0.15)
    traits = world.animals["traits"][0]
    assert set(traits["level_db"][2:5].round(6)) <= {0: {70}, 0.5: {70, 90}, 1: {90}}[crossover]


def test_mutations_have_the_stated_rate_and_size_and_stay_in_range():
    own = {"count": 200, "life.founders": 1, "life.mates": False, "life.clutch": 199}
    steps = {"life.birth_share": 0.001, "life.mutation_rate": 0.25, "life.trait_step": 0.1}
    world = pond(PAIR | own | steps | {"activation_hz": 10, "level_db": 80}, ALONE)
    world.advance(50)
    genes, traits = world.ecology.stock("critters")
    changes = (genes[1:] - genes[0])[:, world.cohorts["critters"].architecture.slices["weights"]]
    assert (changes != 0).mean() == pytest.approx(0.25, abs=0.03)
    assert changes[changes != 0].std() == pytest.approx(0.15, rel=0.1)
    assert traits[1:, world.trait_names.index("level_db")].std() == pytest.approx(4, rel=0.2)
    expressed = world.animals["traits"][0, 1:200]
    assert 4 < expressed["activation_hz"].min() < expressed["activation_hz"].max() < 10


BROOD = {"count": 200, "life.clutch": 99, "life.birth_share": 0.001}


@pytest.mark.parametrize("mutating", [None, ["weights"]])
def test_delays_time_constants_and_starts_mutate_unless_they_are_left_out(mutating):
    own = {"brain.taps_s": [0, 0.2]} | ({"life.mutating": mutating} if mutating else {})
    world = pond(PAIR | BROOD | own, ALONE)
    world.advance(50)
    genes, net = world.ecology.stock("critters").genes, world.cohorts["critters"].architecture
    for kind in "delays_s", "time_constants_s", "starts":
        assert (np.ptp(genes[:, net.slices[kind]], axis=0) > 0).all() == (not mutating)
    assert (
        0 < genes[:, net.slices["delays_s"]].min() <= genes[:, net.slices["delays_s"]].max() <= 0.25
    )


def test_nets_grow_from_bare_and_each_part_costs_energy():
    growth = {"link_j": 1, "unit_j": 100, "tap_j": 10_000, "unit_rate": 0.5, "tap_rate": 0.5}
    brain = {"brain.hidden": 2, "brain.taps_s": [0, 0.2], "growth": growth}
    world = pond(PAIR | BROOD | brain | {"life.mature_s": 0, "activation_hz": 1}, ALONE)
    born = world.advance(1).lives["traits"]
    assert born[["units", "taps", "loops"]][:2].tolist() == [(0, 0, 0)] * 2
    assert min(born["units"].sum(), born["taps"].sum()) > 50
    costs = born["links"] + 100 * born["units"] + 10_000 * born["taps"]
    np.testing.assert_array_equal(born["activation_j"], costs)


@pytest.mark.parametrize(("loci", "sd"), [(1, 1), (4, 0.5), (16, 0.25)])
def test_hybrids_lie_between_their_parents_if_a_trait_has_several_genes(loci, sd):
    life = {"life.traits.size": [0.5, 2], "life.loci.size": loci, "life.trait_step": 0}
    world = pond(PAIR | BROOD | life | {"size": {"each": [0.5, 2]}}, ALONE)
    doublings = np.log2(young(world.advance(50).lives)["traits"]["size"])
    assert doublings.mean() == pytest.approx(0, abs=0.2 * sd)
    assert doublings.std() == pytest.approx(sd, rel=0.15)


def test_immigrants_come_at_their_rate_while_there_is_room():
    own = {"life.founders": 0, "life.immigrants_per_s": 0.5, "life.mature_s": 900}
    world = pond(PAIR | own | {"area_m": [9, 9]}, ALONE)
    lives = world.advance(300).lives
    assert lives["tick"].tolist() == list(range(20, 161, 20))
    assert (lives["individual"]["mother"] == NOBODY).all()
    assert len(np.unique(world.ecology.stock("critters").genes, axis=0)) == 8
    assert 1 < np.ptp(lives["traits"]["x_m"]) < 9


def test_food_feeds_best_the_size_that_it_suits():
    food = {"patches": 1, "radius_m": 15, "sizes": [2], "size_width": np.log(2)}
    world = pond(PAIR | {"size": {"each": [2, 1]}}, ALONE | {"food": food})
    world.state.places[0, :2, :2] = world.state.food[0, 0, :, None]
    world.advance(10)
    np.testing.assert_allclose(world.tallies["food_s"][0, :2], [1, np.exp(-0.5)], rtol=1e-5)


def test_food_that_is_hard_to_find_comes_in_whole_seconds():
    food = {"patches": 1, "radius_m": 15, "find_share": 0.3}
    world = pond(PAIR | {"life.mature_s": 900}, ALONE | {"food": food})
    world.state.places[0, :2, :2] = world.state.food[0, 0, :, None]
    found = []
    for _ in range(3000):
        world.advance(1)
        found.append(world.animals["senses"]["food"][0, 0])
    assert np.mean(found) == pytest.approx(0.3, abs=0.07)
    assert not (np.diff(np.flatnonzero(np.diff(found))) % 10).any()


def test_a_louder_voice_costs_in_proportion_to_its_power():
    world = pond(PAIR | {"level_db": {"each": [70, 90]}, "energy.voice_w": 1}, ALONE)
    np.testing.assert_allclose(world.animals["traits"]["voice_w"][0, :2], [0.1, 10])


def test_food_is_eaten_no_faster_than_it_grows():
    world = pond({"life.founders": 352, "life.clutch": 1}, {"food.patches": 20})
    world.advance(1000)
    dead = world.ecology.lives.totals["tallies"]["food_s"][0, 0]
    eaten_j = 20 * (dead + world.tallies["food_s"][world.ecology.individuals["alive"]].sum())
    assert 0.5 < eaten_j / (20 * 20 * (100 / 25 + 1)) < 1.1
    assert (world.state.food == NOWHERE_M).any()


def test_food_runs_out_for_animals_with_no_life_too():
    settings = {"run.seed": 1, "food.patches": 20, "food.regrow_s": 1000}
    worlds = [World(load_scenario("critters", settings | x)) for x in ({}, {"food.holds_j": 0.1})]
    for world in worlds:
        world.advance(4000)
    assert 0 < worlds[1].tallies["food_s"].sum() < worlds[0].tallies["food_s"].sum() / 2


def test_a_predator_with_a_life_feeds_on_its_catches():
    bats = {"count": 1, "reach_m": 99, "energy.rest_w": 5, "life": {"catch_j": 1}}
    world = pond(PAIR, ALONE | {f"animals.bats.{key}": value for key, value in bats.items()})
    world.advance(5)
    assert world.animals["reserve_j"][0, -1] == pytest.approx(50 - 2.5 + 1, abs=0.05)


def test_classic_callers_inherit_traits():
    life = {"mates": False, "mature_s": 1, "traits": {"period_s": [1, 4], "pitch": [0.98, 1.02]}}
    world = World(load_scenario("treefrogs", {"run.seed": 1, "animals.males.life": life}))
    world.advance(2000)
    born = world.animals[0][world.ecology.individuals["generation"][0] > 0]
    assert len(set(born["traits"]["period_s"])) == len(born) > 1
    assert (born["tallies"]["calls"] > 1).all()


@pytest.mark.parametrize(
    ("worlds", "threads", "chunks", "events"),
    [(3, 2, [600], True), (1, 1, [1, 7, 0, 92, 500], True), (1, 1, [600], False)],
)
def test_a_pond_does_not_depend_on_how_it_is_run(worlds, threads, chunks, events):
    plain = pond(RICH, source="pond")
    other = pond(RICH, {"run.worlds": worlds}, Needs(events=events), threads, "pond")
    plain.advance(600)
    for ticks in chunks:
        other.advance(ticks)
    assert plain.ecology.individuals["generation"].max() > 1
    assert same(snapshot(plain), {name: array[:1] for name, array in snapshot(other).items()})


def test_a_reset_pond_and_a_pickled_one_repeat_the_first():
    world = pond(RICH, source="pond")
    world.advance(300)
    copy = pickle.loads(pickle.dumps(world))
    lives = world.advance(300).lives
    assert copy.advance(300).lives.tolist() == lives.tolist()
    world.restart(world.seed)
    world.advance(300)
    assert world.advance(300).lives.tolist() == lives.tolist()


CASES = {
    "pond": ("pond", {"run.worlds": 2} | {f"animals.critters.{k}": v for k, v in RICH.items()}),
    "replayed": ("pond", {"animals.critters.channel": "replayed"}),
    "crowd": ("pond", {"animals.critters.count": 640, "animals.critters.life.founders": 300}),
    "cmac and reflexes": ("critters", {"interventions": [{"time_s": 1, "who": 0, "deaf": True}]}),
    "memories": ("territory", {}),
    "choosers": ("chorus", {"run.worlds": 2}),
}


@pytest.mark.parametrize("case", CASES)
def test_a_restored_world_goes_on_exactly(case):
    name, settings = CASES[case]
    first, second = (World(load_scenario(name, settings | {"run.seed": 2})) for _ in range(2))
    ticks = 203 if name == "pond" else 2003
    first.advance(ticks)
    restore(second, snapshot(first))
    for world in first, second:
        world.advance(ticks)
    assert first.tallies.tolist() == second.tallies.tolist()
    assert same(snapshot(first), snapshot(second))


@pytest.mark.parametrize(
    ("own", "words"),
    [
        ({"life.founders": 999}, "room for only 352"),
        ({"life.loci.size": 4}, "give its range in life.traits"),
        ({"life.mature_s": 999}, "die before they could breed"),
        ({"life.birth_share": 0.9}, "would starve them"),
        ({"life.traits.levl_db": [1, 2]}, "did you mean 'level_db'"),
        ({"life.traits.level_db": [90, 60]}, "a rising range"),
        ({"life.traits.activation_hz": [1, 50]}, "above the tick rate"),
    ],
)
def test_a_life_that_cannot_work_is_refused(own, words):
    with pytest.raises(InputError, match=words):
        pond(own)
