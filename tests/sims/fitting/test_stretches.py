"""How a table becomes stretches that can be staged, and which tables are refused."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tungara.core.errors import InputError
from tungara.core.settings import validate
from tungara.envs import Scenario
from tungara.sims import fit
from tungara.sims.fitting.models import FOLDS, Folds
from tungara.sims.fitting.staging import Stage
from tungara.sims.fitting.stretches import FAR, NEAR, NEAREST, observe
from tungara.sims.measures.calls import read_calls

BEAT = np.arange(60.0)


def table(**onsets):
    names = [name for name, times in onsets.items() for _ in times]
    return {"animal": names, "start_s": np.concatenate(list(onsets.values()))}


def observed(columns, gap_s=None):
    return observe(read_calls(columns), "calls.csv", gap_s)


@pytest.mark.parametrize("unit_s", [0.01, 1, 100])
def test_a_rare_gap_is_a_break_but_recurring_silences_are_behaviour(unit_s):
    broken = unit_s * np.r_[BEAT, 500 + BEAT]
    stretches = observed(table(a=broken, b=broken + 0.4 * unit_s)).stretches
    assert stretches.length_s / unit_s == pytest.approx([60, 60], abs=0.2)
    bouts = unit_s * (40 * np.arange(12)[:, None] + np.arange(10)).ravel()
    stretches = observed(table(a=bouts, b=bouts + 0.4 * unit_s)).stretches
    assert stretches.length_s.sum() / unit_s == pytest.approx(450, abs=2)


def test_a_caller_that_leaves_is_not_counted_as_silent():
    stretches = observed(table(a=BEAT, b=BEAT + 0.3, c=BEAT[:10] + 0.6)).stretches
    assert (stretches.close_s - stretches.open_s)[0] == pytest.approx([60, 60, 12], abs=1)


def test_the_nearest_of_another_role_is_the_partner():
    calls = table(a=BEAT, b=BEAT + 0.2, c=BEAT + 0.4, d=BEAT + 0.6)
    calls |= {"x_m": np.repeat([0, 1, 1.8, 30], 60), "group": np.repeat(list("mmff"), 60)}
    assert observed(calls).stretches.nearness[0, 0].tolist() == [FAR, NEAR, NEAREST, FAR]


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.integers(1, 6))
def test_every_call_is_in_one_block_within_its_callers_visit(seed, recordings):
    rng = np.random.default_rng(seed)
    calls = {"recording": rng.integers(recordings, size=700), "animal": rng.integers(4, size=700)}
    seen = observed(calls | {"start_s": rng.uniform(0, 200, 700)})
    (play, slot, time_s, _), stretches, folds = seen.onsets, seen.stretches, Folds(seen)
    assert len(play) == 700
    assert (stretches.open_s[play, slot] <= time_s).all()
    assert (time_s <= stretches.close_s[play, slot]).all()
    assert folds.exposure_s.sum() == pytest.approx(stretches.exposure_s().sum())
    assert np.bincount(folds.of_blocks[folds.blocks], minlength=FOLDS).min() > 50
    if folds.by_recording:
        pairs = {*zip(stretches.recordings[folds.stretches], folds.of_blocks, strict=True)}
        assert len(pairs) == recordings


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.integers(1, 3), st.sampled_from([0.02, 1, 300]), st.booleans())
def test_any_table_gives_a_valid_scenario_with_its_roles(seed, roles, unit_s, placed):
    rng = np.random.default_rng(seed)
    animals, names = rng.integers(6, size=600), np.array(["male", "2nd female", "él"])
    calls = {"animal": animals, "group": names[animals % roles], "night": animals // 2}
    calls["start_s"] = unit_s * rng.uniform(0, 200, 600)
    calls |= {"x_m": rng.uniform(0, 50, 6)[animals]} if placed else {}
    stage = Stage(observed(calls), 1)
    written = stage.scenario([{"behaviour": "independent"}] * roles)
    groups = validate(Scenario, written, "the model").animals
    assert set(groups) == set(["male", "group_2nd_female", "él"][:roles])
    assert sum(group.count for group in groups.values()) == 2


@pytest.mark.parametrize(
    ("calls", "options", "message"),
    [
        (table(a=BEAT), {}, "only one caller"),
        (table(a=BEAT, b=BEAT) | {"night": np.repeat([1, 2], 60)}, {}, "one caller in each"),
        (table(a=BEAT[:9], b=BEAT[:9]), {}, "18 calls are too few"),
        (table(a=[]), {}, "0 calls are too few"),
        (table(a=BEAT, b=BEAT + 1000), {}, "too few calls of different animals"),
        (table(a=BEAT, b=BEAT[:3]) | {"sex": ["m"] * 60 + ["f"] * 3}, {}, "'f' has too few"),
        (table(a=BEAT, b=BEAT) | {"group": np.arange(120) % 6}, {}, "there are 6 groups"),
        (table(a=BEAT, b=BEAT), {"behaviours": ["reseter"]}, "did you mean 'resetter'"),
        (table(a=BEAT, b=BEAT), {"behaviours": ["chooser"]}, "it never calls"),
        (table(a=BEAT, b=BEAT), {"effort": 0}, "effort is 0"),
    ],
)
def test_what_cannot_be_fitted_is_refused_before_any_work(calls, options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        fit(calls, out=tmp_path / "fit", **options)
    assert not (tmp_path / "fit").exists()
