"""Scenario files: what they can say, and how faults in them are reported."""

import tomllib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tungara.agents.species import SPECIES_FOLDER
from tungara.core.errors import InputError
from tungara.core.files import built_in
from tungara.envs import Needs, World, load_scenario
from tungara.envs.config.loading import SCENARIO_FOLDER
from tungara.envs.config.notes import scenario_notes
from tungara.envs.config.saving import save_scenario, template

SCENARIOS, SPECIES = list(built_in(SCENARIO_FOLDER)), list(built_in(SPECIES_FOLDER))


def males(**settings):
    changes = {f"animals.males.{key}": value for key, value in settings.items()}
    world = World(load_scenario("chorus", {"run.seed": 3, "run.worlds": 50} | changes))
    return world.animals["traits"][:, world.cohorts["males"].numbers]


def gaps_m(traits):
    points = np.stack([traits["x_m"], traits["y_m"]], axis=-1)
    gaps = np.linalg.norm(points[:, :, None] - points[:, None], axis=-1)
    return np.sort(gaps, axis=-1)[..., 1]


@pytest.mark.parametrize("layout", ["row", "ring", "grid"])
def test_a_layout_keeps_its_spacing(layout):
    np.testing.assert_allclose(gaps_m(males(layout=layout, count=7, spacing_m=1.7)), 1.7, 1e-5)


def test_random_places_keep_their_least_spacing_and_differ_between_worlds():
    traits = males(layout="random", spacing_m=2)
    assert gaps_m(traits).min() >= 2
    assert traits["x_m"][:, 0].std() > 2


def test_with_no_room_for_the_spacing_most_of_it_is_kept():
    world = World(load_scenario("phonotaxis", {"animals.listener.spacing_m": 9, "run.worlds": 50}))
    gaps = np.linalg.norm(world.positions_m[:, 1:] - world.positions_m[:, :1], axis=-1).min(axis=1)
    assert 3.5 < gaps.min() < 9


def test_a_table_that_replaces_the_world_says_what_it_resets():
    with pytest.warns(UserWarning, match="resets size_m, tick_hz"):
        load_scenario("phonotaxis", {"world": {"noise_db": 50}})


def test_explicit_positions_replace_a_layout():
    traits = males(positions_m=[[1, 2], [3, 4]])
    assert traits[["x_m", "y_m"]][7].tolist() == [(1, 2), (3, 4)]


def test_any_trait_can_be_a_distribution():
    traits = males(
        level_db={"mean": 80, "sd": 3},
        period_s={"each": [1, 2]},
        **{"caller.reset_slope": {"low": 0.1, "high": 0.3}, "ears.threshold_db.sd": 2},
    )
    assert (traits["level_db"].mean(), traits["level_db"].std()) == pytest.approx((80, 3), abs=0.3)
    assert traits["period_s"][0, :4].tolist() == [1, 2, 1, 2]
    slopes = np.percentile(traits["reset_slope"], [0, 50, 100])
    assert slopes == pytest.approx([0.1, 0.2, 0.3], abs=0.01)
    assert traits["threshold_db"].mean() == pytest.approx(30, abs=0.3)
    assert abs(np.corrcoef(traits["level_db"].ravel(), traits["threshold_db"].ravel())[0, 1]) < 0.1


def test_a_larger_male_has_a_lower_pitch():
    traits = males()
    np.testing.assert_allclose(traits["pitch"], 1 / traits["size"], rtol=0.004)
    assert traits["size"].std() > 0.03


def test_changing_one_group_leaves_the_others_draws_alone():
    def females(count):
        world = World(load_scenario("chorus", {"run.seed": 3, "animals.males.count": count}))
        return world.animals["traits"][0, count:]

    assert (females(3) == females(9)).all()


def test_files_are_found_beside_the_file_that_names_them(write, tone, tmp_path, monkeypatch):
    tone(500, name="my call.flac")
    write('behaviour = "oscillator"\n[call.notes.a]\nduration_s = 0.1\npitch_hz = 900', "toad.toml")
    path = write('[animals.toads]\nspecies = "toad.toml"\n[speakers.s]\nfile = "my call.flac"\n')
    monkeypatch.chdir(tmp_path.parent)
    world = World(load_scenario(path))
    world.advance(1400)
    assert (world.sources["tallies"]["calls"] >= 2).all()


@pytest.mark.parametrize("name", SCENARIOS)
def test_a_template_means_what_its_scenario_does(name, write):
    brief, full = template(name), template(name, full=True)
    assert load_scenario(write(brief)) == load_scenario(write(full)) == load_scenario(name)
    assert len(brief) < len(full)


def test_a_templates_commented_values_are_those_in_force(write):
    text = template("chorus", full=True).split("# To add")[0]
    lines = [line for line in text.splitlines() if not line.endswith("= ...")]
    opened = [line[1:] if line[:1] == "#" and line[1:2].isalpha() else line for line in lines]
    assert len(tomllib.loads("\n".join(opened))["world"]) > 10
    assert load_scenario(write("\n".join(opened))) == load_scenario("chorus")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"world.nois_db": 3}, "world: unknown key 'nois_db'; did you mean 'noise_db'"),
        ({"wrld.noise_db": 3}, "did you mean 'world'"),
        ({"animals.mles.count": 3}, "did you mean 'males'"),
        ({"animals.males.species": "tungara-mael"}, "did you mean 'tungara-male'"),
        ({"animals.males.call.notes.chuck.repets": 3}, "did you mean 'repeats'"),
        ({"animals.males.size": {"mean": 1, "sdd": 1}}, "did you mean 'sd'"),
        ({"animals.males.count": -1}, "animals.males.count: should be greater than or equal to 0"),
        ({"animals.males.count": True}, "'count' can't be true or false"),
        ({"world.noise_db": float("nan")}, "world.noise_db: should be a finite number"),
        ({"animals.males.level_db": float("nan")}, "level_db: should be a finite number"),
        ({"animals.males.size": 0}, "size: should be from 0.25 to 4"),
        ({"animals.males.activation_hz": 300}, "300 is above the tick rate of 200"),
        ({"animals.males.activation_hz": {"low": 1, "high": 300}}, "above the tick rate"),
        ({"animals.males.spacing_m": 9}, "outside the world of 14 by 14 m"),
        ({"animals.males.layout": "rng"}, "'row', 'ring' or 'grid'"),
        ({"world.size_m": [3]}, "world.size_m: too few values"),
        ({"world": 3}, "world: should be a table"),
        ({"world.noise_file": "gone.wav"}, "gone.wav"),
        ({"speakers.s.file": "gone.wav"}, "gone.wav"),
        ({"speakers.s.species": "tungara-male", "speakers.s.period_s": 0.1}, "shorter than its"),
        ({"task.reward.fod_s": 1}, "did you mean 'food_s'"),
        ({"animals.females.reaches": ["mals"]}, "did you mean 'males'"),
        ({"world.low_hz": 3000}, "ears.listen_hz: 350 to 1100 Hz is outside the bands"),
        ({"noise_db": 3}, "did you mean 'world.noise_db'"),
        ({"males.count": 3}, "did you mean 'animals.males.count'"),
        ({"animals.females.threshold_db": 3}, "did you mean 'animals.females.ears.threshold_db'"),
        ({"world.noise_file": ""}, "world.noise_file"),
        ({"format": 2}, "reads format 1"),
    ],
)
def test_a_fault_gets_one_message_that_names_it(settings, message):
    with pytest.raises(InputError) as caught:
        World(load_scenario("chorus", settings))
    assert message in str(caught.value)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[animals]\nspecies = "critter"', "each group needs a name"),
        ('[[animals]]\nspecies = "critter"', "each group needs a name"),
        ('description = "A toad"\nlevel_db = 70', "this is a species"),
        ('outputs = ["call"]\n[nodes.call]', "this is a brain"),
    ],
)
def test_a_file_of_the_wrong_shape_is_told_apart(write, text, message):
    with pytest.raises(InputError, match=message):
        load_scenario(write(text))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[world]\nground = \u201cgrass\u201d", "straight quotes"),
        ("[world]\nground = grass", 'text in "quotes"'),
        ("[world]\nexact = True", "lower case"),
        ("[world]\nnoise_db = 41,5", "decimal point"),
        ("[world]\nnoise_db = 60 dB", "leave out the unit"),
        ('[world]\nnoise_file = "data\\road.wav"', "single quotes"),
        ("[run]\nnoise_db = 60", r"run.noise_db is misplaced; put it under \[world\]"),
        ("seconds = 60\n[world]", r"seconds is misplaced; put it under \[run\]"),
        ("[animals.a]\nnoise_db = 60", r"put it under \[world\]"),
        ("[animals.a]\ngait = 'hop'", r"put it under \[animals.a.body\]"),
        ("[animals.a]\n[world]\ncount = 3", r"put it under \[animals.a\]"),
    ],
)
def test_a_usual_slip_in_a_file_gets_its_mend(write, text, message):
    with pytest.raises(InputError, match=message):
        load_scenario(write(text))


def test_a_saved_scenario_takes_a_new_species_as_its_original_would(tmp_path):
    own = {"animals.males.ears.side_db": 3, "speakers.s.species": "tungara-male"}
    new = {"animals.males.species": "bullfrog", "speakers.s.species": "spring-peeper"}
    save_scenario(load_scenario("chorus", own), tmp_path)
    assert load_scenario(tmp_path / "scenario.toml", new) == load_scenario("chorus", own | new)


def test_a_recording_without_a_suffix_is_found_beside_its_scenario(write, tone, tmp_path):
    tone(500).rename(tmp_path / "road")
    scenario = load_scenario(write('[world]\nnoise_file = "road"'))
    assert scenario.world.noise_file == str(tmp_path / "road")


@pytest.mark.parametrize("contents", [b"", b"not a sound"])
def test_an_empty_or_non_audio_file_is_named(tmp_path, contents):
    (tmp_path / "call.wav").write_bytes(contents)
    with pytest.raises(InputError, match=r"call\.wav"):
        World(load_scenario("chorus", {"speakers.s.file": tmp_path / "call.wav"}))


def test_a_run_too_large_for_memory_is_refused_with_the_estimate():
    with pytest.raises(InputError, match=r"would need about [\d,.]+ GB"):
        World(load_scenario("critters", {"run.worlds": 10**8}))


def test_a_temperature_that_a_species_cannot_follow_is_noted():
    cold = {"world.temperature_c": 15}
    assert not scenario_notes(load_scenario("chorus", cold))
    assert not scenario_notes(load_scenario("chorus", {"animals.males.species": "bullfrog"}))
    (note,) = scenario_notes(load_scenario("chorus", cold | {"animals.males.species": "bullfrog"}))
    assert "bullfrog has no q10" in note


@st.composite
def valid_settings(draw):
    tick_hz = draw(st.sampled_from([1, 7.7, 20, 200, 3000]))
    settings = {
        "run.seed": draw(st.integers(0, 2**63 - 1)),
        "run.worlds": draw(st.integers(1, 3)),
        "world.tick_hz": tick_hz,
        "world.motor_hz": draw(st.sampled_from([1, 25, 100])),
        "world.size_m": draw(st.lists(st.floats(0.1, 300), min_size=2, max_size=2)),
        "world.bands": draw(st.sampled_from([1, 2, 15, 16, 17, 40])),
        "world.ground": draw(st.sampled_from(["water", "grass", "forest"])),
        "world.noise_db": draw(st.floats(-100, 160)),
        "world.temperature_c": draw(st.floats(10, 40)),
    }
    for index in range(draw(st.integers(0, 3))):
        own = {
            "species": draw(st.sampled_from(SPECIES)),
            "count": draw(st.sampled_from([0, 1, 2, 17])),
            "activation_hz": {"low": 0.01, "high": tick_hz},
            "size": draw(st.sampled_from([0.25, 1, 4])),
            "tempo": {"low": 0.25, "high": 4},
            "level_db": draw(st.floats(-20, 160)),
            "channel": draw(st.sampled_from(["intact", "muted", "replayed"])),
            "body.gait": draw(st.sampled_from(["still", "hop", "walk", "fly"])),
            "body.speed_m_per_s": draw(st.floats(0.001, 30)),
            "motor.control": draw(st.sampled_from(["cmac", "feedback", "ideal"])),
            "ears.side_db": draw(st.floats(0, 30)),
            "free_voice.inertia_s": draw(st.sampled_from([0, 0.02])),
            "brain.hidden": draw(st.sampled_from([0, 5, 33])),
            "again": draw(st.booleans()),
        }
        if own["species"].startswith("tungara-net-"):  # whose nets are given
            del own["brain.hidden"]
        settings |= {f"animals.g{index}.{key}": value for key, value in own.items()}
        if own["species"] == "tungara-net-female":  # her net hears these, and others are refused
            settings["world.bands"] = 16
    return settings


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("scenarios") / "pond.toml"


@given(valid_settings())
def test_any_valid_scenario_runs_with_finite_outputs(scratch, settings):
    scratch.write_text("[world]")
    world = World(load_scenario(scratch, settings), Needs(events=True, tracks_hz=1, traced=1))
    log = world.advance(300)
    tallies = [world.tallies[name] for name in world.tallies.dtype.names]
    for values in world.ears_db, world.positions_m, log.trace["power"], *tallies:
        assert np.isfinite(values).all()
    assert (world.positions_m >= 0).all()
    assert (world.positions_m <= np.float32(settings["world.size_m"])).all()


JUNK = ["-1", "0", "nan", "1e99", '""', "[]", "[[]]", "{}", "true", "["]


@given(st.sampled_from(SCENARIOS), st.data())
def test_a_damaged_file_is_read_or_refused(scratch, name, data):
    lines = [
        line for line in template(name, True).splitlines() if line and not line.startswith("# ")
    ]
    at = data.draw(st.integers(0, len(lines) - 1))
    lines[at] = f"{lines[at].lstrip('#').partition('=')[0]}= {data.draw(st.sampled_from(JUNK))}"
    scratch.write_text("\n".join(lines), encoding="utf-8")
    try:
        world = World(load_scenario(scratch))
    except InputError as error:
        assert "\n" not in str(error)  # noqa: PT017
    else:
        world.advance(20)
        assert np.isfinite(world.ears_db).all()


def test_none_unsets_what_a_scenario_gives_but_not_what_a_species_does():
    changes = {"animals.males.spacing_m": "none", "animals.males.look.marks": "none"}
    males = load_scenario("chorus", changes | {"animals.males.positions_m": "none"}).animals[
        "males"
    ]
    assert (males.spacing_m, males.look.marks, males.count) == (None, "none", 16)
    with pytest.raises(InputError, match="colour can't be none, since its species gives it"):
        load_scenario("chorus", {"animals.females.look.colour": None})
