"""Worlds so large that distant callers are pooled."""

import numpy as np
import pytest

from tungara.envs import Needs, World, load_scenario
from tungara.envs.engine.events import CHOICE
from tungara.envs.migrations import _rings
from tungara.envs.snapshots import snapshot


def crowd(males=1500, threads=1, needs=None, **changes):
    settings = {
        "run.seed": 4,
        "world.size_m": [100, 100],
        "animals.males.count": males,
        "animals.males.layout": "random",
        "animals.males.spacing_m": None,
        "animals.males.ears.jitter_db": 0,
        "animals.females.count": 0,
    }
    settings |= {key.replace("__", "."): value for key, value in changes.items()}
    return World(load_scenario("chorus", settings), needs, threads=threads)


BUNCHED = {"world__size_m": [400, 400], "animals__males__area_m": [60, 40]}
LOUD_SPEAKER = {"speakers__s__species": "bullfrog", "speakers__s__level_db": 130}
LOUD_SPEAKER["speakers__s__period_s"] = 0
WALKERS = {"animals__c__species": "critter", "animals__c__count": 700, "males": 0}
WALKERS |= {"animals__c__brain__file": "oscillator", "animals__c__ears__jitter_db": 0}
FEW = WALKERS | {"animals__c__count": 450, "world__size_m": [53, 53], "world__ground": "grass"}
FOREST = {"world__ground": "forest", "world__bands": 20}
HEIGHTS = {"males": 700, "animals__c__species": "gray-treefrog", "animals__c__count": 500}
HEIGHTS |= {"animals__c__height_m": 2, "animals__c__ears__jitter_db": 0, "world__ground": "grass"}
HEIGHTS |= {"animals__c__attention__detect_db": 100}


@pytest.mark.parametrize(
    "changes",
    [
        {},
        FOREST,
        BUNCHED,
        LOUD_SPEAKER,
        WALKERS,
        FEW,
        pytest.param(HEIGHTS, marks=pytest.mark.slow),
    ],
    ids=["even", "forest", "bunched", "loud speaker", "free voices", "few", "heights"],
)
def test_heard_levels_are_within_1_db_of_the_exact_sum(changes):
    unmoved = {"animals__males__attention__detect_db": 100}  # so that both worlds call alike
    pooled, exact = (crowd(**changes, **unmoved, world__exact=flag) for flag in (False, True))
    misses = []
    for ticks in 200, 12, 12, 12:
        for world in pooled, exact:
            world.advance(ticks)
        audible = exact.ears_db > 30.01
        misses += [abs(pooled.ears_db - exact.ears_db)[audible]]
    misses = np.concatenate(misses)
    assert len(misses) > 10_000
    assert misses.max() > 0
    assert np.mean(misses < 1) >= 0.99


STRIP = {"world__size_m": [700, 4], "world__bank_m": 0}


@pytest.mark.slow
@pytest.mark.parametrize("period_s", [2, 15])
def test_callers_that_keep_only_their_nearby_sound_are_heard_as_exactly(period_s):
    """With few calling, most of what is heard has come from beyond a caller's own ring."""
    changes = STRIP | LOUD_SPEAKER | {"speakers__s__position_m": [1, 2], "speakers__s__period_s": 1}
    changes |= {"animals__males__attention__detect_db": 100, "animals__males__period_s": period_s}
    pooled, exact = (crowd(900, **changes, world__exact=flag) for flag in (False, True))
    assert 7 * pooled.state.air.emitted.nbytes < exact.state.air.emitted.nbytes
    misses = []
    for ticks in 500, *[28] * 8:
        for world in pooled, exact:
            world.advance(ticks)
        misses += [abs(pooled.ears_db - exact.ears_db)[exact.ears_db > 30.01]]
    assert np.mean(np.concatenate(misses) < 1) >= 0.99


def test_distant_callers_add_up_to_masking_noise():
    def level_db(males):
        """At a listener who is 300 m from all of them."""
        listener = {"animals__ear__species": "critter", "animals__ear__positions_m": [[5, 5]]}
        listener |= {"animals__ear__ears__threshold_db": -20, "animals__ear__activation_hz": 0.4}
        listener |= {
            "animals__ear__body__gait": "still",
            "animals__ear__brain__actions": ["answer"],
        }
        far = {"animals__males__centre_m": [305, 10], "animals__males__area_m": [20, 20]}
        quiet = {"world__noise_db": -100, "animals__males__deaf": True}
        world = crowd(males, world__size_m=[320, 20], **listener, **far, **quiet)
        world.advance(1000)
        return 10 * np.log10((10 ** (world.ears_db[0, -1] / 10)).sum())

    assert level_db(2000) - level_db(200) == pytest.approx(10, abs=0.6)


def test_the_result_does_not_depend_on_threads_or_on_how_it_is_advanced(monkeypatch):
    monkeypatch.setattr("loky.cpu_count", lambda: 64)
    monkeypatch.setattr("tungara.envs.engine.parallel_tick._LEAST_SHARE", 50)

    def course(threads, chunks, worlds=1):
        movers = {"animals__females__count": 301, "animals__c__species": "critter"}
        world = crowd(500, threads, **movers, animals__c__count=37, run__worlds=worlds)
        for ticks in chunks:
            world.advance(ticks)
        return (
            world.sources[0].tobytes(),
            world.ears_db[0].tobytes(),
            world.positions_m[0].tobytes(),
        )

    assert course(1, [500]) == course(2, [3, 400, 97]) == course(2, [500], worlds=2)
    assert course(1, [24]) == course(7, [24])


def test_females_in_a_crowd_reach_the_males_they_come_to():
    small = {"world__size_m": [40, 40], "animals__females__count": 300}
    world = crowd(400, needs=Needs(events=True), **small)
    made = (events := world.advance(5000).events)[events["kind"] == CHOICE]
    males = world.positions_m[0, made["other"]]
    assert len(made) > 60
    assert (np.hypot(made["x_m"] - males[:, 0], made["y_m"] - males[:, 1]) < 0.15).all()


def test_a_snapshot_with_the_long_rings_of_the_first_format_goes_on():
    """Then every caller's ring was as long as a node's."""
    speaker = LOUD_SPEAKER | {"speakers__s__position_m": [1, 2]}
    world = crowd(500, **STRIP, **speaker)
    world.advance(700)
    saved = snapshot(world)
    long, at = saved["air.relayed"], np.arange(700 * 16 - 128 * 16, 700 * 16)
    assert saved["air.emitted"].shape[-1] == 16 + len(at) < long.shape[-1]
    old = np.ones((1, 501, *long.shape[2:]), np.float32)
    old[..., 16 + at % (long.shape[-1] - 16)] = saved["air.emitted"][..., 16 + at % len(at)]
    old[:, 500:] = long
    rings = _rings(saved | {"air.emitted": old}, saved, world.n_animals)
    assert set(rings) == {"air.emitted", "air.pooled", "air.relayed"}
    for name, ring in rings.items():
        assert ring.any()
        np.testing.assert_array_equal(ring, saved[name])


def test_a_reset_crowd_repeats_itself():
    world = crowd(700)
    seeds, heard = world.state.worlds["seed"].copy(), []
    for _ in range(2):
        world.reset(seeds)
        world.advance(60)
        heard.append(world.ears_db.tobytes())
        world.advance(200)
    assert heard[0] == heard[1]


def test_a_dense_crowd_hears_nearby_leaves_whole_and_as_exactly():
    dense = WALKERS | {"world__size_m": [15, 15], "animals__c__ears__self_db": -100}
    pooled, exact = (crowd(**dense, world__exact=flag) for flag in (False, True))
    misses = []
    for ticks in 60, 12, 12:
        for world in pooled, exact:
            world.advance(ticks)
        misses += [abs(pooled.ears_db - exact.ears_db)[exact.ears_db > 30.01]]
    assert np.concatenate(misses).max() > 0.01
    assert np.mean(np.concatenate(misses) < 1) >= 0.99


@pytest.mark.parametrize("changes", [{}, FOREST], ids=["open", "forest"])
def test_adding_up_ticks_for_many_listeners_changes_only_rounding(changes, monkeypatch):
    def heard(many):
        monkeypatch.setattr("tungara.envs.build.allocate._MANY_LISTENERS", many)
        rates = {"animals__males__activation_hz": {"low": 20, "high": 60}}
        world = crowd(40, **changes, **rates, animals__males__attention__detect_db=100)
        assert bool(world.state.air.summed.size) == (many < 40)
        readings = []
        for step in range(60):
            world.advance(23)
            readings.append(world.ears_db.copy())
            if step == 30:
                world.restart(5)
        return np.array(readings)

    summed = heard(2)
    assert summed.max() > 60
    np.testing.assert_allclose(summed, heard(1000), atol=0.01)
