import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tungara.agents import RecurrentNet
from tungara.agents.nets.architecture import GENE_KINDS
from tungara.agents.nets.brain import Brain
from tungara.agents.nets.settings import NetSettings
from tungara.core.errors import InputError

ARCHITECTURE = NetSettings(
    hidden=3, context=2, time_constant_s=0.1, start=0.5, expand_inputs={"random_terms": 2}
).architecture(["level", "side"], ["call"])
GENES = ARCHITECTURE.random_genes(np.random.default_rng(0), 2)
EXTRAS = {"pitch_hz": 900.0, "bands": 16, "species": "túngara", "curve": np.arange(3.0)}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("brains") / "champion.npz"
    Brain(ARCHITECTURE, GENES[0], 12.5, EXTRAS).save(path)
    return path


def resave(saved, **changes):
    arrays = dict(np.load(saved)) | changes
    path = saved.with_name("changed.npz")
    np.savez_compressed(path, **{k: value for k, value in arrays.items() if value is not None})
    return path


def test_a_saved_brain_comes_back_whole(saved):
    brain = Brain.load(saved)
    assert (brain.architecture, brain.activation_hz) == (ARCHITECTURE, 12.5)
    np.testing.assert_array_equal(brain.genes, GENES[0])
    np.testing.assert_equal(brain.extras, EXTRAS)
    assert Brain.load(resave(saved, activation_hz=None)).activation_hz is None
    assert RecurrentNet.from_file(saved).activation_hz == 12.5


def test_the_kinds_of_gene_cover_the_genome_and_only_weights_are_random():
    kinds = [GENES[:, ARCHITECTURE.slices[kind]] for kind in GENE_KINDS]
    np.testing.assert_array_equal(np.hstack(kinds), GENES)
    weights, delays_s, time_constants_s, starts = kinds
    assert (weights[0] != weights[1]).all()
    np.testing.assert_allclose(delays_s, [[0.04]] * 2)
    np.testing.assert_allclose(time_constants_s, [[0.1] * 3 + [0] * 3] * 2)
    np.testing.assert_allclose(starts, [[0.5] * 3 + [0] * 3] * 2)


def test_a_missing_sense_is_named():
    with pytest.raises(InputError, match="needs the input 'side'; did you mean 'side_1'"):
        Brain(ARCHITECTURE, GENES[0]).with_inputs(["level", "side_1"])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format": 2}, "has format 2"),
        ({"format": None}, "not a saved brain"),
        ({"genes": GENES[0, 1:]}, "genes should be"),
        ({"genes": GENES[0] * np.nan}, "NaN"),
        ({"genes": np.array([print], object)}, "not a saved brain"),
        ({"genes": np.zeros(70_000_000, np.uint8)}, "limit of 64,000,000 bytes"),
        ({"activation_hz": -1}, "above 0"),
        ({"activation_hz": [1, 2]}, "above 0"),
        ({"architecture": 3}, "damaged"),
        ({"architecture": "[" * 100_000}, "damaged"),
    ],
)
def test_a_changed_file_is_refused_with_the_cause(saved, changes, message):
    with pytest.raises(InputError, match=f"changed.npz: .*{message}"):
        Brain.load(resave(saved, **changes))


def test_paths_that_cannot_work_are_named(tmp_path):
    for source, message in [("oscilator", "'oscillator'"), (tmp_path / "no.npz", "No such file")]:
        with pytest.raises(InputError, match=message):
            Brain.load(source)
    for path, message in [(tmp_path / "a.txt", "end in .npz"), (tmp_path / "a/b.npz", "No such")]:
        with pytest.raises(InputError, match=message):
            Brain(ARCHITECTURE, GENES[0]).save(path)


def runs_or_is_refused(path):
    try:
        brain = Brain.load(path)
        y = RecurrentNet.from_brain(brain).run(np.ones((20, len(brain.architecture.inputs))))
    except InputError:
        return True
    return np.isfinite(y).all()


@settings(max_examples=200)
@given(st.floats(0, 1, exclude_max=True), st.integers(0, 255), st.booleans())
def test_a_damaged_file_never_crashes(saved, place, byte, cut):
    content = bytearray(saved.read_bytes())
    at = int(place * len(content))
    content[at : None if cut else at + 1] = [byte]
    saved.with_name("damaged.npz").write_bytes(content)
    assert runs_or_is_refused(saved.with_name("damaged.npz"))


def leaves(node):
    for key, value in node.items() if isinstance(node, dict) else enumerate(node):
        yield node, key
        if isinstance(value, dict | list):
            yield from leaves(value)


@settings(max_examples=400)
@given(
    st.integers(0, 10**6),
    st.sampled_from([-1, 0, 1, 7, 65_535, 10**30, 59.0, None, "inputs", "hidden", [], [5], {}]),
)
def test_an_edited_architecture_never_crashes(saved, place, value):
    table = json.loads(ARCHITECTURE.model_dump_json())
    places = list(leaves(table))
    node, key = places[place % len(places)]
    node[key] = value
    assert runs_or_is_refused(resave(saved, architecture=json.dumps(table)))
