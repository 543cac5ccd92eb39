"""No call is too high for audio.wav, a video or the viewer."""

import numpy as np
import pytest
import soundfile

from tungara.audio import Call, Recording, Utterance
from tungara.audio.sample_rates import top_hz
from tungara.core.errors import InputError
from tungara.envs import Needs, World, load_scenario
from tungara.sims import run
from tungara.sims.viewer.listening import SR, Listener

pytestmark = pytest.mark.filterwarnings("ignore:.*level within the bands")

KATYDID = """
[animals.k]
species = "field-cricket"
positions_m = [[10, 11]]
period_s = 0.3
[run]
seed = 1
"""


@pytest.fixture
def katydid(write):
    species = 'behaviour = "resetter"\n[call.notes.buzz]\nduration_s = 0.1\npitch_hz = 28_000'
    path = write(KATYDID.replace("field-cricket", write(species, "katydid.toml").name))
    return lambda settings=None: load_scenario(path, settings)


def peak_hz(y, sr):
    return abs(np.fft.rfft(y[:, 0])).argmax() * sr / len(y)


def test_the_default_rate_holds_the_calls(katydid, tmp_path):
    folder = run(katydid(), seconds=1, audio=True, out=tmp_path / "out").folder
    y, sr = soundfile.read(folder / "audio.wav")
    assert (sr, peak_hz(y, sr)) == (96_000, pytest.approx(28_000, rel=0.05))
    low_hz, high_hz = (folder / "calls.selections.txt").read_text().splitlines()[1].split("\t")[5:7]
    assert float(low_hz) < peak_hz(y, sr) < float(high_hz)


def test_a_stated_rate_that_would_lose_them_is_refused(katydid, tmp_path):
    with pytest.raises(InputError, match=r"record.audio_hz.*animals.k can call at 2\d,\d+ Hz"):
        run(katydid({"record.audio_hz": 44_100}), seconds=1, audio=True, out=tmp_path / "out")
    assert not (tmp_path / "out" / "audio.wav").exists()


def test_a_free_voices_lost_calls_have_no_labels(tmp_path):
    settings = {
        "record.audio_hz": 8000,
        "animals.critters.free_voice": {"low_hz": 5e3, "high_hz": 6e3},
    }
    with pytest.warns(UserWarning, match="audio.wav would lack"):
        done = run("critters", seconds=3, seed=1, audio=True, settings=settings, out=tmp_path / "o")
    assert done.metrics["critters.calls"] > 0
    assert not (done.folder / "calls.labels.txt").read_text()


def test_people_hear_ultrasound_lowered(katydid):
    world = World(katydid(), Needs(traced=1))
    with pytest.warns(UserWarning, match="at 1/2 of its pitch"):
        listener = Listener(world)
    y = listener.hear(world.advance(200).trace[0], None)
    assert peak_hz(y, SR) == pytest.approx(14_000, rel=0.05)
    assert abs(y).max() > 0.05


def test_a_high_note_counts_but_faint_harmonics_and_hiss_do_not(tmp_path):
    low = {"duration_s": 0.3, "pitch_hz": 9000, "harmonics": [1, 0.3, 0.3]}
    high = {"duration_s": 0.05, "pitch_hz": 40_000, "level_db": -10}
    for notes, expected_hz in ({"a": low}, 9000), ({"a": low, "b": high}, 40_000):
        assert top_hz(Utterance(Call(notes=notes), 1)) == pytest.approx(expected_hz, rel=0.05)
    soundfile.write(tmp_path / "hiss.wav", np.random.default_rng(0).normal(0, 0.1, 48_000), 48_000)
    assert top_hz(Recording(tmp_path / "hiss.wav")) < 16_000
