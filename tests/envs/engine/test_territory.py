import numpy as np
import pytest

from tungara.envs import World, load_scenario

HOME_M = [12, 11]


def challenged(own=None, **newcomer):
    """The share of 32 males that challenge one croak, after ten croaks of a known neighbour."""
    croak = {"species": "bullfrog", "position_m": HOME_M, "start_s": 1, "period_s": 3}
    male = {"positions_m": [[8, 8]], "heading_deg": 0, "period_s": 86_400, **(own or {})}
    settings = {f"animals.males.{key}": value for key, value in male.items()}
    settings["speakers"] = {
        "neighbour": croak | {"plays": 10},
        "newcomer": croak | {"plays": 1, "start_s": 31, **newcomer},
    }
    world = World(load_scenario("territory", settings | {"run.worlds": 32, "run.seed": 1}))
    world.advance(30 * 200)
    before = world.tallies.copy()
    world.advance(3 * 200)
    assert (world.tallies["judged"] - before["judged"]).mean() > 0.9
    return (world.tallies["challenges"] - before["challenges"]).mean()


@pytest.mark.parametrize("change", [{}, {"pitch": 1.007}, {"position_m": [12.1, 11.1]}])
def test_a_known_call_from_its_known_place_is_tolerated(change):
    assert challenged(**change) < 0.15


@pytest.mark.parametrize(
    "change",
    [
        {"pitch": 1.1},
        {"pitch": 0.9},
        {"tempo": 1.25},
        {"position_m": [12, 5]},  # the other side
        {"position_m": [9.6, 9.2]},  # the same direction, but nearer
    ],
)
def test_a_changed_call_or_place_is_challenged(change):
    assert challenged(**change) > 0.9


def test_without_memory_even_the_neighbour_is_challenged():
    assert challenged({"territory.habituation": 0}) > 0.9


def test_two_callers_at_once_are_let_pass():
    def judged(second_s):
        croak = {"species": "bullfrog", "plays": 1}
        speakers = {
            "left": croak | {"position_m": [8, 12], "start_s": 1},
            "right": croak | {"position_m": [8, 4], "start_s": second_s},
        }
        male = {"positions_m": [[8, 8]], "heading_deg": 0, "period_s": 86_400}
        settings = {f"animals.males.{key}": value for key, value in male.items()}
        world = World(load_scenario("territory", settings | {"speakers": speakers, "run.seed": 1}))
        world.advance(5 * 200)
        return np.sum(world.tallies["judged"])

    assert (judged(1.3), judged(3)) == (0, 2)
