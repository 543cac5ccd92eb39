import dataclasses

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from tungara.audio.noise import NoiseReader
from tungara.audio.weather import Rain
from tungara.core.errors import InputError
from tungara.sims import classify, evaluate
from tungara.sims.recognition.presence import Thresholds

SR = 22_050
GRAY, PEEPER, TUNGARA = "gray-treefrog", "spring-peeper", "tungara-male"


@pytest.fixture
def heard(brain, tmp_path):
    def heard(y, by=brain, **options):
        soundfile.write(tmp_path / "y.wav", y / abs(y).max() / 2, SR)
        return classify(by, tmp_path / "y.wav", **options)[0]

    return heard


def labels(found):
    return sorted(each.label for each in found.present)


def rain(mm_per_h, seconds):
    y = np.zeros((round(seconds * SR), 1))
    NoiseReader(Rain(mm_per_h).blocks(SR, 200, 1, 0), 70).add_to(y)
    return y[:, 0] / y.std()


@pytest.mark.parametrize("pair", [(GRAY, PEEPER), (GRAY, TUNGARA), (PEEPER, TUNGARA)])
def test_two_equally_loud_species_are_both_listed_and_timed(heard, field_recording, pair):
    each = [field_recording(name, 50 + k, 10) for k, name in enumerate(pair)]
    found = heard(sum(y / y.std() for y in each), detections=True)
    assert labels(found) == sorted({call.label for call in found.detections}) == list(pair)
    assert (found.label, found.score) == found.present[0]


@pytest.mark.parametrize("species", ["bullfrog", "field-cricket"])
def test_an_untaught_species_is_unknown(heard, field_recording, species):
    found = heard(field_recording(species, 1), detections=True)
    assert (labels(found), found.detections) == (["unknown"], ())


@pytest.mark.parametrize(("mm_per_h", "seconds"), [(0.5, 20), (20, 10), (2, 61)])
def test_rain_is_none(heard, mm_per_h, seconds):
    found = heard(rain(mm_per_h, seconds), detections=True)
    assert (labels(found), found.detections) == (["none"], ())


def test_a_frog_is_heard_through_rain(heard, field_recording):
    y = field_recording(PEEPER, 5, 10)
    assert labels(heard(y / y.std() + rain(5, 10) / 2)) == [PEEPER]


def test_windows_say_who_calls_when(heard, field_recording):
    y = field_recording(GRAY, 1, 67, [1, 4, 7, 61, 64])
    y += field_recording(PEEPER, 2, 67, [21, 24, 27, 62.5, 65.5])
    y += field_recording("bullfrog", 3, 67, [41, 44, 47])
    windows = heard(y, window_s=10).windows
    assert [window[:2] for window in windows[-2:]] == [(50, 60), (60, 67)]
    expected = [GRAY], ["none"], [PEEPER], ["none"], ["unknown"], ["none"], [GRAY, PEEPER]
    assert tuple(map(labels, windows)) == expected


@pytest.mark.parametrize("window_s", [0, -5, 0.5, float("nan"), float("inf")])
def test_an_impossible_window_is_refused(brain, window_s):
    with pytest.raises(InputError, match="give 1 or more"):
        classify(brain, [], window_s=window_s)


def test_a_recogniser_with_only_a_net_still_names_and_times_calls(trained, heard, field_recording):
    extras = {key: trained.brain.extras[key] for key in ("low_hz", "high_hz", "ranges_hz")}
    net = dataclasses.replace(trained.brain, extras=extras)
    with pytest.warns(UserWarning, match="train it again"):
        found = heard(field_recording(GRAY, 4, 8, [1, 4]), net, detections=True)
    assert (labels(found), len(found.detections)) == ([GRAY], 2)


def test_a_damaged_readout_is_refused(trained):
    extras = {**trained.brain.extras, "patch_weights": np.zeros((2, 2))}
    with pytest.raises(InputError, match="damaged"):
        classify(dataclasses.replace(trained.brain, extras=extras), [])


@given(st.lists(st.floats(0, 1), min_size=1), st.floats(0.01, 1), st.floats(0.01, 1))
def test_no_label_is_listed_without_those_that_score_higher(scores, first, further):
    listed = Thresholds(first, further).listed(np.sort(scores)).tolist()
    assert (listed, any(listed)) == (sorted(listed), max(scores) >= first)


def test_precision_and_recall_count_false_and_missed_calls(brain, field_recording, write, tmp_path):
    soundfile.write(tmp_path / "a.wav", field_recording(PEEPER, 1, 12, [1, 3, 5, 7]), SR)
    soundfile.write(tmp_path / "b.wav", field_recording(GRAY, 2), SR)
    # The call at 7 s is not marked, and there is none at 9 or 11 s.
    write("".join(f"{t}\t{t + 0.2}\tSpring-Peeper\n" for t in (1, 3, 5, 9, 11)), "a.txt")
    table = write(f"file,label,annotations\na.wav,,a.txt\nb.wav,{TUNGARA},\nlost.wav,{GRAY},", "t")
    result = evaluate(brain, table)
    rows = {row[:2]: row[2:] for row in result.rows}
    assert rows[PEEPER, "calls"] == rows["(all)", "calls"] == (3 / 4, 3 / 5, 4, 5)
    assert rows["(all)", "recordings"] == (1 / 2, 1 / 2, 2, 2)
    assert ["lost.wav" in fault for fault in result.faults] == [True]
