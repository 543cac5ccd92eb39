"""Preference functions, the females of other species, and the notes on what they can't hear."""

import tomllib

import numpy as np
import pytest
import soundfile

from tungara.audio import Utterance
from tungara.core.errors import InputError
from tungara.envs import World, load_scenario
from tungara.sims import choose, run
from tungara.sims.choice.audition import audition
from tungara.sims.choice.female import female_lines
from tungara.sims.choice.staging import stage
from tungara.sims.choice.trials import NEITHER, A, run_trials

GRAY, MALE = "gray-treefrog", "tungara-male"
HER = "animals.females."
GRAY_FEMALE = {HER + "species": "gray-treefrog-female"}
TRILL = """
period_s = 3
[call.notes.trill]
duration_s = {seconds}
pitch_hz = 1500
pulse_hz = {pulse_hz}
"""


def pulses(side, hz, seconds=1.0):
    shares = {"duration_s": 0.5, "gap_s": 0.5, "attack_s": 0.38, "decay_s": 0.12}
    note = {key: share / hz for key, share in shares.items()} | {"repeats": round(hz * seconds)}
    return {f"{side}.call.notes.pulse.{key}": value for key, value in note.items()}


@pytest.fixture
def share(tmp_path):
    def share(male, changes, count=40):
        test = run_trials(stage((male, male), changes, tmp_path), count, seed=7, threads=1)
        assert test.share(NEITHER).mean < 0.1
        return test.share(A).mean

    return share


@pytest.fixture
def toml(tmp_path):
    def toml(name, text):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return toml


@pytest.fixture
def generic(toml):
    return {HER + "species": toml("generic.toml", 'behaviour = "chooser"\nbody.gait = "hop"')}


@pytest.mark.parametrize("hz", [10, 14, 20, 33, 60])
def test_she_measures_pulse_rate_by_ear(tmp_path, hz):
    arena = stage((GRAY, GRAY), GRAY_FEMALE | pulses("a", hz), tmp_path).scenario
    calls = audition(arena, "a").calls
    assert calls["pulse_hz"] == pytest.approx(hz, rel=0.07)
    assert calls["length_s"] == pytest.approx(1, abs=0.12)  # and no gap cuts the call in two


@pytest.mark.parametrize(
    "other",
    [pulses("b", 10), pulses("b", 50), pulses("b", 20, 0.5), {"b.pitch": 1.3}],
    ids=["slower", "faster", "shorter", "higher"],
)
def test_a_gray_treefrog_prefers_her_own_call(share, other):
    assert share(GRAY, GRAY_FEMALE | other) > 0.85


@pytest.mark.slow
def test_call_rate_counts_beyond_the_number_of_chances(share):
    periods = GRAY_FEMALE | {"a.period_s": 7, "b.period_s": 3.5, "protocol.lag_s": 1.75}
    rate = HER + "parameters.best_rate_hz"
    assert share(GRAY, periods) < 0.2
    assert share(GRAY, periods | {rate: 1 / 7, HER + "parameters.rate_width_oct": 0.7}) > 0.7


@pytest.mark.slow
def test_females_differ_in_what_they_prefer(tmp_path):
    spread = {HER + "parameters.best_pulse_hz": {"low": 14, "high": 28}}
    arena = stage((GRAY, GRAY), GRAY_FEMALE | spread | pulses("a", 16) | pulses("b", 25), tmp_path)
    test = run_trials(arena, 60, seed=1, threads=1)
    world = World(load_scenario(arena.scenario, {"run.worlds": 60, "run.seed": 1}))
    best_hz = world.animals["traits"]["best_pulse_hz"][:, 0]
    assert np.mean((test.choice == A) == (best_hz < 20)) > 0.8


@pytest.mark.parametrize("hz", [10, 40])
@pytest.mark.slow
def test_a_female_with_no_ear_for_pulses_has_no_preference(share, generic, hz):
    assert share(GRAY, generic | pulses("a", hz), 300) == pytest.approx(0.5, abs=0.11)


@pytest.mark.parametrize("pulse_hz", [6, 110])
@pytest.mark.slow
def test_a_female_made_for_a_male_knows_his_call(toml, share, pulse_hz):
    male = toml("toad.toml", TRILL.format(seconds=max(0.4, 10 / pulse_hz), pulse_hz=pulse_hz))
    text = "\n".join(female_lines(male))
    best = tomllib.loads(text)["parameters"]
    assert best["best_pulse_hz"]["mean"] == pytest.approx(pulse_hz, rel=0.07)
    assert best["best_pitch_hz"]["mean"] == pytest.approx(1500, rel=0.05)
    her = {HER + "species": toml("toad-female.toml", text)}
    key = "b.call.notes.trill.pulse_hz"
    for other in {key: pulse_hz / 2}, {key: pulse_hz * 2}, {"b.pitch": 1.8}:
        assert share(male, her | other, 12) > 0.9


def test_a_female_is_made_from_real_calls_too(toml, tmp_path):
    call = load_scenario("arena", {"speakers.a": {"species": GRAY}}).speakers["a"].call
    soundfile.write(tmp_path / "calls.wav", 5000 * Utterance(call, 20).waveform(22_050), 22_050)
    male = toml("real.toml", 'call.file = "calls.wav"\ncall.spans_s = [[0, 0.97]]')
    best = tomllib.loads("\n".join(female_lines(male)))["parameters"]
    assert best["best_pulse_hz"]["mean"] == pytest.approx(20, rel=0.05)
    with pytest.raises(InputError, match="no call"):
        female_lines("critter")


@pytest.mark.slow
def test_in_a_warm_mixed_pond_each_reaches_her_own_species(toml):
    names = GRAY, "spring-peeper", "bullfrog"
    groups = (
        f'[animals.m{k}]\nspecies = "{name}"\ncount = 3\nsize = 1\n'
        f'[animals.f{k}]\nspecies = "{name}-female"\ncount = 5\nwants = ["m{k}"]\n'
        for k, name in enumerate(names)
    )
    pond = toml("pond.toml", "world.size_m = [12, 12]\nworld.bank_m = 2\n" + "".join(groups))
    world = World(load_scenario(pond, {"run.worlds": 4, "run.seed": 1}), threads=1)
    world.advance(200 * 200)
    for k in range(len(names)):
        assert world.tallies["right_choices"][:, world.cohorts[f"f{k}"].numbers].mean() >= 0.85
    best_hz = world.animals["traits"]["best_pulse_hz"][:, world.cohorts["f0"].numbers]
    assert best_hz.mean() == pytest.approx(20 * 2**0.6, rel=0.05)  # at 26 C, and not 20


@pytest.mark.parametrize(
    ("male", "changes", "why"),
    [
        (MALE, {"world.bands": 4}, "world.bands = 4 leaves"),
        (MALE, {"both.level_db": 55}, "too quiet: 55 dB"),
        (MALE, {"both.tempo": 4}, "too short"),
        (MALE, {"both.reverse": True, "both.call.notes.chuck.repeats": 0}, "sweep was wrong"),
        ("field-cricket", {}, "out of their band"),
        (MALE, {HER + "deaf": True}, "deaf"),
        (GRAY, GRAY_FEMALE | pulses("both", 50), "pulse rate was wrong"),
        (MALE, {"protocol.limit_s": 1}, "may need longer"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*will misjudge")
def test_a_test_says_why_no_female_chose(tmp_path, male, changes, why):
    settings = {"protocol.limit_s": 6} | changes
    with pytest.warns(UserWarning, match=f"4 of 4 females made no choice.*{why}"):
        result = choose(male, male, trials=4, seed=1, settings=settings, out=tmp_path / "out")
    assert why in result.summary["notes"][0]


def test_a_run_says_why_no_female_chose(tmp_path):
    settings = {"world.bands": 4, "animals.males.count": 4, "animals.males.size": 1}
    with pytest.warns(UserWarning, match="world.bands = 4") as notes:
        run("chorus", seconds=10, seed=1, settings=settings, out=tmp_path / "out")
    assert "will misjudge" in str(notes[0].message)
    assert "8 of 8 approached no call" in str(notes[1].message)


def test_a_test_says_when_she_cannot_hear_what_is_varied(tmp_path, generic):
    def notes(settings, values):
        vary, out = {"a.tempo": values}, tmp_path / str(len(list(tmp_path.iterdir())))
        return choose(GRAY, GRAY, trials=4, seed=1, settings=settings, vary=vary, out=out)

    with pytest.warns(UserWarning, match="can't hear what a.tempo changes.*pulse rate"):
        notes(generic, [1, 2])
    assert not notes(GRAY_FEMALE, [1, 1.2]).summary["notes"]
