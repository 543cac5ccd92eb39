"""Models of pulse timing, fitted to made-up females and to real ones."""

import numpy as np
import pytest

from tungara.core.errors import InputError
from tungara.sims import experiment
from tungara.sims.experiments import pulse_filters as filters
from tungara.sims.experiments.cricket import read_responses

PULSE_MS, PAUSE_MS = np.random.default_rng(0).uniform(2, 14, (2, 50)).round(1)
FIELDS = {
    "period": np.exp(-((np.log((PULSE_MS + PAUSE_MS) / 13) / 0.2) ** 2)),
    "pulse": np.exp(-(((PULSE_MS - 7) / 3) ** 2)),
}
FOLDS = np.arange(50) % 5


def table(scores=FIELDS["period"], scale=1):
    rows = zip(PULSE_MS * scale, PAUSE_MS * scale, scores, strict=True)
    return "PDUR,PPAU,rXY\n" + "".join(f"{a:g},{b:g},{c:.4f}\n" for a, b, c in rows)


@pytest.fixture(scope="module")
def trains():
    return filters.hear_trains(PULSE_MS / 1000, PAUSE_MS / 1000)


@pytest.fixture(scope="module")
def nets(trains):
    return filters.net_units(trains, np.random.default_rng(1), threads=1)


def test_the_ear_resolves_pulses_of_a_millisecond():
    pulsed, steady, silent = filters.hear_trains(
        *np.array([[1, 5, 0], [1.5, 0, 5]]) / 1000
    ).envelopes
    assert filters.TICK_HZ > 1000
    assert pulsed[20:].min() < 0.1 < 0.8 < pulsed.max()
    np.testing.assert_allclose(steady[20:], 1, atol=0.05)
    assert not silent.any()


@pytest.mark.parametrize("tuned_to", FIELDS)
def test_the_net_predicts_unseen_stimuli_for_other_kinds_of_tuning(nets, tuned_to):
    predicted = filters.held_out(nets, FIELDS[tuned_to], FOLDS, filters.either)
    assert np.corrcoef(predicted, FIELDS[tuned_to])[0, 1] > 0.7


@pytest.mark.parametrize("units", [filters.delay_units, filters.resonator_units])
def test_a_classic_model_finds_the_unit_that_made_the_scores(trains, units):
    activity = units(trains)
    scores = 3 - 2 * activity[:, 70]
    predicted = filters.held_out(activity, scores, FOLDS, filters.one_unit)
    assert np.corrcoef(predicted, scores)[0, 1] > 0.99


def test_a_folds_own_scores_have_no_say_in_its_predictions(nets):
    changed = np.where(FOLDS == 2, 9, FIELDS["period"])
    before, after = (
        filters.held_out(nets, y, FOLDS, filters.either) for y in (FIELDS["period"], changed)
    )
    np.testing.assert_array_equal(before[FOLDS == 2], after[FOLDS == 2])
    assert not np.allclose(before, after)


def test_the_experiment_scores_each_model_beside_shuffled_scores(write, tmp_path, monkeypatch):
    monkeypatch.setattr(filters, "NETS", 60)
    result = experiment(
        "cricket", data=write(table(), "field.csv"), seeds=2, seed=1, out=tmp_path / "out"
    )
    assert min(result.metrics[f"{model}.r"] for model in ("net", "delay", "resonator")) > 0.6
    assert result.metrics["shuffled.r"] < 0.3


def test_a_spreadsheets_table_reads_clean_and_repeats_are_averaged(write):
    clean = read_responses(write(table() + "50,50,0.5\n", "clean.csv"))
    saved = table().replace(",", ";").replace(".", ",").lower() + "\n50;50;0\n50;50;1\n"
    np.testing.assert_array_equal(read_responses(write("\ufeffMay\n" + saved, "saved.csv")), clean)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "needs --data FILE.*PDUR.*PPAU.*rXY"),
        ("PDUR,PPAU\n1,2\n", "no column 'rXY'"),
        ("PDUR,PPAU,rXY\n", "it has 0 different trains"),
        (table(scale=0.001), "line 2: .*give milliseconds"),
        (table(scale=-1), "line 2: .*negative"),
        (table(np.ones(50)), "nothing to fit"),
        (table() + "".join(f"{900 + n},1,0\n" for n in range(90)), "over the limit"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_unusable_data_is_refused_with_the_cause(write, tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        experiment("cricket", data=text and write(text, "bad.csv"), out=tmp_path / "out")


@pytest.mark.slow
def test_the_net_predicts_real_females(data, tmp_path):
    file = data / "cricket/anurogryllus_ppf.csv"
    assert experiment("cricket", data=file, seeds=5, seed=7, out=tmp_path).metrics["net.r"] >= 0.6
