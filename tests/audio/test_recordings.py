import tracemalloc

import numpy as np
import pytest
import soundfile

from tungara.audio import Ear, LoopedRecording, Recording, to_db
from tungara.audio.levels import REFERENCE_PA
from tungara.audio.pulses import amplitude_of, pulse_rate
from tungara.audio.recordings import read_mono, stream_mono
from tungara.core.errors import InputError


def peep(sr=16000):
    time_s = np.arange(round(0.3 * sr)) / sr
    return 0.4 * np.sin(2 * np.pi * 1000 * time_s) * np.sin(np.pi * time_s / 0.3) ** 2


def saved(folder, y, sr=16000, name="a.wav", subtype="FLOAT"):
    soundfile.write(folder / name, y, sr, subtype)
    return folder / name


def loudest_db(path):
    return to_db(Recording(path).bands(Ear()).sum(axis=1).max())


@pytest.mark.parametrize(
    ("name", "subtype", "sr"),
    [
        ("a.wav", "PCM_U8", 8000),
        ("é a.WAV", "PCM_24", 96000),
        ("a.flac", "PCM_16", 22050),
        ("a.ogg", "VORBIS", 48000),
        ("a.mp3", "MPEG_LAYER_III", 44100),
    ],
)
def test_format_does_not_change_the_level(name, subtype, sr, tmp_path):
    expected = loudest_db(saved(tmp_path, peep()))
    path = saved(tmp_path, peep(sr), sr, name, subtype)
    assert loudest_db(path) == pytest.approx(expected, abs=0.2)


CHANGES = {
    "quieter": lambda y: y / 1000,
    "leading silence": lambda y: np.pad(y, (50_001, 0)),
    "leading hiss": lambda y: np.append(np.random.default_rng(0).normal(0, 1e-3, 50_000), y),
    "offset": lambda y: y + 0.5,
    "silence, then an offset": lambda y: np.pad(y + 0.5, 9000),
    "an offset under the silence": lambda y: np.pad(y, 9000) + 0.5,
    "opposed channels": lambda y: np.c_[y, -y],
    "a dead channel": lambda y: np.c_[np.full_like(y, 0.9), y],
}


@pytest.mark.parametrize("change", CHANGES)
def test_how_a_sound_was_recorded_does_not_change_its_level(change, tmp_path):
    expected = loudest_db(saved(tmp_path, peep()))
    changed = loudest_db(saved(tmp_path, CHANGES[change](peep())))
    assert changed == pytest.approx(expected, abs=0.05)


def test_a_pulse_has_the_level_of_the_tone_that_it_is_cut_from(tmp_path):
    tone = np.sin(np.arange(16000) * 2 * np.pi / 8)
    pulses = tone * (np.arange(16000) % 1600 < 320)
    for y in (tone, pulses):
        peak = Recording(saved(tmp_path, y)).waveform(16000).max()
        assert peak / REFERENCE_PA == pytest.approx(2**0.5, rel=0.02)


def test_channels_are_averaged_without_the_dead_or_opposed_ones_loss(tmp_path):
    y, other = peep(), 0.1 * np.sin(np.arange(4800))
    assert read_mono(saved(tmp_path, np.c_[y, 0 * y, -y]))[0] == pytest.approx(y, abs=1e-6)
    assert read_mono(saved(tmp_path, np.c_[y, other]))[0] == pytest.approx(
        (y + other) / 2, abs=1e-6
    )


@pytest.mark.parametrize("late", [3, 9, 22, 33, 150, 800])
def test_spaced_microphones_cancel_no_frequency(tmp_path, late):
    times_s = np.arange(44_100) / 44_100
    y = 0.3 * (np.sin(2000 * np.pi * times_s) + 0.6 * np.sin(4000 * np.pi * times_s))
    y *= times_s % 0.4 > 0.25
    hiss = np.random.default_rng(0).normal(0, 0.01, (len(y), 2))
    mono = read_mono(saved(tmp_path, np.c_[0.8 * np.roll(y, late), y] + hiss, 44_100))[0]
    ratios = abs(np.fft.rfft(mono) / np.fft.rfft(y + 1e-9 * hiss[:, 0]))[[1000, 2000]]
    assert ratios == pytest.approx(1, abs=0.02)


def test_wind_on_one_channel_does_not_hide_a_faint_call_on_the_other(tmp_path):
    y, wind = peep() / 100, 0.5 * np.sin(np.arange(4800) / 100)
    mono = read_mono(saved(tmp_path, np.c_[wind, y]))[0]
    assert mono == pytest.approx(wind + y, abs=1e-6)


def test_a_call_on_only_one_of_two_spaced_microphones_is_kept(tmp_path):
    shared, own = np.zeros((2, 100_000))
    shared[:48_000], own[80_000:84_800] = np.tile(np.pad(peep(), (0, 4800)), 5), peep() / 4
    mono = read_mono(saved(tmp_path, np.c_[shared, 0.8 * np.roll(shared, 7) + own]))[0]
    assert abs(mono[80_000:84_800]) == pytest.approx(abs(peep()) / 8, abs=1e-6)


def test_a_channel_that_starts_late_in_a_long_file_is_heard(tmp_path, monkeypatch):
    monkeypatch.setattr("tungara.audio.channels._BLOCKS_AHEAD", 1)
    y = np.zeros((400_000, 2))
    y[:4800, 0] = y[-4800:, 1] = peep()
    mono = read_mono(saved(tmp_path, y))[0]
    assert np.r_[mono[:4800], 2 * mono[-4800:]] == pytest.approx(np.tile(peep(), 2), abs=1e-6)


def test_opposed_channels_that_take_turns_to_be_loudest_make_no_click(tmp_path, monkeypatch):
    monkeypatch.setattr("tungara.audio.channels._BLOCKS_AHEAD", 1)
    y = 0.4 * np.sin(np.arange(400_000) / 10)
    balance = np.linspace(-0.01, 0.03, len(y))
    mono = read_mono(saved(tmp_path, np.c_[y * (1 - balance), -y * (1 + balance)]))[0]
    np.testing.assert_allclose(mono, y, atol=1e-6)


def test_reversal_and_tempo(tmp_path):
    path = saved(tmp_path, np.pad(peep(), (0, 4800)))
    assert np.array_equal(
        Recording(path, True).waveform(16000), Recording(path).waveform(16000)[::-1]
    )
    y = Recording(path).waveform(16000, tempo=2)
    assert len(y) == 4800
    assert abs(np.fft.rfft(y, 16000)).argmax() == pytest.approx(1000, abs=5)


@pytest.mark.parametrize("tempo", [0.5, 2])
def test_tempo_changes_a_files_pulse_rate(tmp_path, tempo):
    times_s = np.arange(16000) / 16000
    trill = 0.5 * np.sin(2 * np.pi * 2000 * times_s) * (times_s * 50 % 1 < 0.5)
    y = Recording(saved(tmp_path, trill, 16000)).waveform(16000, tempo)
    assert pulse_rate(amplitude_of(y, 16000), 300) == pytest.approx(50 * tempo, rel=0.03)


def test_no_short_call_is_lost_at_a_high_tempo(tmp_path):
    chirp = 0.5 * np.hanning(750) * np.sin(np.arange(750) * 1.3)  # 3 ms at 52 kHz
    y = np.concatenate(
        [np.pad(chirp, (before, 20_000 - before)) for before in range(5000, 6500, 170)]
    )
    fast = Recording(saved(tmp_path, y, 250_000)).waveform(250_000, tempo=8)
    energies = [part @ part for part in np.array_split(fast, 9)]
    assert min(energies) > 0.5 * max(energies)


def test_a_long_file_streams_in_flat_memory_but_is_refused_for_playback(tmp_path):
    path = saved(tmp_path, np.full((601 * 8000, 2), 1000, np.int16), 8000, subtype="PCM_16")
    tracemalloc.start()
    count = sum(len(block) for block in stream_mono(path, 16000))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 601 * 16000
    assert peak < 10e6
    with pytest.raises(InputError, match=r"limit for playback .* 600 s"):
        Recording(path)


@pytest.mark.parametrize("kind", [Recording, LoopedRecording])
@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (None, "(No such file|not found|cannot find)"),
        (b"", "is empty"),
        (b"file,label\n" * 50, "can't be read as sound"),
        (np.zeros(0), "no samples"),
        (np.ones(3), "too short"),
        (np.zeros(999), "silent"),
        (np.full(999, 0.3), "silent"),
        (np.append(peep(), np.nan), "0.300 s is NaN"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(kind, contents, cause, tmp_path):
    if isinstance(contents, bytes):
        (tmp_path / "a.wav").write_bytes(contents)
    elif contents is not None:
        saved(tmp_path, contents)
    with pytest.raises(InputError, match=rf"a\.wav: .*{cause}"):
        kind(tmp_path / "a.wav")


def test_a_folder_is_refused(tmp_path):
    with pytest.raises(InputError, match="not a file"):
        Recording(tmp_path)


@pytest.mark.parametrize("tick_hz", [1, 200])
def test_a_loop_has_its_level_in_the_long_run(tick_hz, tmp_path):
    bands = LoopedRecording(saved(tmp_path, np.pad(peep(), 3000) + 0.2)).bands(Ear(tick_hz=tick_hz))
    assert to_db(bands.sum(axis=1).mean()) == pytest.approx(0, abs=0.3)


@pytest.mark.filterwarnings("ignore:.*(cut off|damaged)")
def test_other_peoples_files_play_or_are_refused_with_the_cause(data):
    refusals = []
    for path in [*data.glob("wav/*/*.[wW][aA][vV]"), *data.glob("frogs/*/*-1.*")]:
        try:
            assert Recording(path).bands(Ear()).max() > 0
        except InputError as error:
            refusals.append(str(error))
    causes = ("no samples", "too short", "is silent", "unimplemented format")
    assert all("frogs" not in text and any(cause in text for cause in causes) for text in refusals)
