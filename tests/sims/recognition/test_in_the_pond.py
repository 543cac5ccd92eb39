import pytest

from tungara.core.errors import InputError
from tungara.envs import World, load_scenario
from tungara.sims import choose, run

pytestmark = pytest.mark.filterwarnings("ignore:.*(calls at random|keep the two apart)")


def females(brain, label):
    return {"animals.females.recogniser.file": brain, "animals.females.recogniser.label": label}


def choices(files, out, settings=(), **receiver):
    """How many of 12 females reach each of two speakers, which take turns."""
    settings = dict(settings) | {"protocol.limit_s": 40}
    result = choose(*files, trials=12, seed=1, settings=settings, out=out, **receiver)
    return result.table()["choices"][:2].tolist()


@pytest.mark.parametrize("other", ["gray-treefrog", "tungara-male"])
def test_females_approach_a_new_recording_of_their_label(survey, brain, tmp_path, other):
    files = survey / "spring-peeper-3.wav", survey / f"{other}-3.wav"
    own, wrong = choices(files, tmp_path / "1", brain=brain, label="Spring-Peeper")
    assert (own >= 10, wrong) == (True, 0)
    wrong, own = choices(files, tmp_path / "2", females(brain, other))
    assert (own >= 10, wrong) == (True, 0)


@pytest.mark.filterwarnings("ignore:.*recogniser took no call")
def test_it_is_the_net_that_keeps_her_from_other_species(survey, brain, tmp_path):
    files = survey / "gray-treefrog-3.wav", survey / "tungara-male-3.wav"
    assert choices(files, tmp_path / "1", females(brain, "spring-peeper")) == [0, 0]
    same_ears = load_scenario("arena", females(brain, "spring-peeper")).animals["females"]
    kept = same_ears.model_dump(include={"ears", "attention", "parameters"})
    without = {f"animals.females.{key}": value for key, value in kept.items()}
    assert sum(choices(files, tmp_path / "2", without)) >= 10


def test_a_recogniser_brings_its_bands_and_a_saved_run_repeats(brain, tmp_path):
    scenario = load_scenario("arena", females(brain, "spring-peeper"))
    low_hz, high_hz = scenario.animals["females"].ears.listen_hz
    assert World(scenario).ear.bands == 32
    assert 2000 < low_hz < 2900 < high_hz < 4500
    first = run(scenario, seconds=2, seed=1, out=tmp_path / "1")
    assert (first.folder / "inputs" / "frogs.npz").is_file()
    assert run(first.folder / "scenario.toml", out=tmp_path / "2").metrics == first.metrics


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"animals.females.recogniser.label": "peeper"}, "did you mean 'spring-peeper'"),
        ({"animals.females.recogniser.file": "relay"}, "relay is not a recogniser"),
        ({"world.bands": 16}, "set world.bands = 32"),
        ({"world.high_hz": 6400}, "set world.high_hz = 8000"),
        ({"animals.females.activation_hz": 50}, "activation_hz = 200"),
        ({"animals.females.life.traits": {"activation_hz": [50, 200]}}, "out of life.traits"),
        ({"animals.females.behaviour": "net"}, "needs the behaviour 'chooser'"),
    ],
)
def test_a_misfit_is_named_with_its_mend(brain, change, message):
    with pytest.raises(InputError, match=message):
        load_scenario("arena", females(brain, "spring-peeper") | change)


def test_a_recogniser_given_as_a_whole_brain_says_where_it_goes(brain):
    with pytest.raises(InputError, match=r"recogniser\.label=LABEL"):
        load_scenario("phonotaxis", brain=brain)


def test_choose_asks_which_label_is_hers(brain):
    with pytest.raises(InputError, match="spring-peeper, tungara-male; name hers with --label"):
        choose("tungara-male", "spring-peeper", brain=brain)
