import time

import av
import numpy as np
import pytest

from tungara.sims import watch
from tungara.sims.viewer.listening import SR, Listener
from tungara.sims.viewer.loudspeaker import LEAD_S, MOST_LEAD_S
from tungara.sims.viewer.sources import prepare

pytestmark = pytest.mark.filterwarnings("ignore:.*-20 can't be heard", "ignore:.*can't move them")

HUM_HZ = 200


def speaker(position_m, duration_s, pitch_hz, **others):
    note = {"duration_s": duration_s, "pitch_hz": pitch_hz}
    box = {"call": {"notes": {"tone": note}}, "position_m": position_m} | others
    quiet = {"animals.critters.level_db": -20, "animals.critters.body.gait": "still"}
    place = {"animals.critters.positions_m": [[6, 6]], "animals.critters.heading_deg": 0}
    return {"speakers": {"box": box}, "world.noise_db": -20, "run.seed": 1} | quiet | place


def onsets(y, gap):
    loud = np.flatnonzero(abs(y) > 0.3 * abs(y).max())
    return loud[np.diff(loud, prepend=-2 * gap) > gap]


def live(seat, seconds):
    """Frames as the window paces them. Yields after each."""
    last_s = time.perf_counter()
    stop_s = last_s + seconds
    while (now_s := time.perf_counter()) < stop_s:
        seat.window.frame(now_s - last_s)
        last_s = now_s
        yield
        time.sleep(0.01)


@pytest.fixture
def device(monkeypatch, tmp_path):
    """The file in which SDL's disk driver leaves what it played."""
    monkeypatch.setenv("SDL_DISKAUDIOFILE", str(tmp_path / "device.raw"))
    return tmp_path / "device.raw"


def test_live_sound_has_no_click_at_a_stall_a_pause_or_any_switch(sit, device):
    with sit("critters", speaker([6, 8], 30, HUM_HZ), "disk", size=(320, 240)) as seat:
        for key in "tab", "space", "space", "-", "1", "e", "m", "m", "stall", "e", "d", "d":
            list(live(seat, 0.2))
            time.sleep(0.6) if key == "stall" else seat.press(key)
        list(live(seat, 0.2))
    y = np.fromfile(device, np.float32).reshape(-1, 2)
    assert (abs(y[:, 0]) > 1e-3).sum() > SR / 2
    assert abs(np.diff(y, axis=0)).max() < 3 * abs(y).max() * 2 * np.pi * HUM_HZ / SR


def test_live_sound_follows_the_picture_by_its_lead(sit, device):
    settings = speaker([6, 6.5], 0.03, 1000, start_s=0.3, period_s=0.3)
    with sit("critters", settings, "disk", size=(320, 240)) as seat:
        shown = []
        for _ in live(seat, 2.5):
            if seat.world.sources["plays"][0, 1] > len(shown):
                shown.append(device.stat().st_size // 8)
        lead_s = seat.player.loudspeaker.lead_s
    heard = onsets(np.fromfile(device, np.float32)[::2], SR // 10)
    count = min(len(heard), len(shown))
    assert count >= len(shown) - 1 > 0
    assert LEAD_S <= lead_s <= MOST_LEAD_S
    assert 0 < np.median(heard[:count] - shown[:count]) / SR < lead_s + 0.04


def test_an_animals_ears_hear_a_side_and_deaf_ones_nothing():
    def levels(**settings):
        world = prepare("critters", speaker([6, 9], 1, 1000) | settings, None, None).world(False)
        listener = Listener(world)
        for _ in range(5):
            y = listener.hear(world.advance(10).trace[0], 0)
        return y.std(axis=0)

    left, right = levels()
    assert 20 * np.log10(left / right) == pytest.approx(6, abs=0.3)
    assert not levels(**{"animals.critters.deaf": True}).any()


@pytest.mark.slow
def test_a_perched_animals_ears_are_heard_from_its_perch():
    def level_db(height_m):
        settings = speaker([6, 7], 1, 1000) | {"animals.critters.height_m": height_m}
        world = prepare("critters", settings | {"world.high_hz": 1600}, None, None).world(False)
        listener = Listener(world)
        for _ in range(8):
            y = listener.hear(world.advance(10).trace[0], 0)
        return 20 * np.log10(y.std())

    assert level_db(3) - level_db(7) == pytest.approx(10 * np.log10(50 / 10), abs=0.5)


@pytest.mark.parametrize("tick_hz", [200, 70])
def test_a_videos_sound_is_as_long_as_its_picture_and_in_step(tick_hz, tmp_path):
    settings = speaker([6, 10], 0.2, 1000, start_s=0.5, period_s=1.0) | {"world.tick_hz": tick_hz}
    settings |= {"microphones.one.position_m": [6, 3]}
    path = tmp_path / "a.mp4"
    watch(
        "critters", video=path, seconds=2.05, settings=settings, size=(481, 361), out=tmp_path / "r"
    )
    with av.open(path) as file:
        picture_s, sound_s = (float(each.duration * each.time_base) for each in file.streams)
        pictures = np.array([frame.to_ndarray(format="gray") for frame in file.decode(video=0)])
    with av.open(path) as file:
        y = np.concatenate([frame.to_ndarray()[0] for frame in file.decode(audio=0)])
    assert picture_s == pytest.approx(62 / 30) == len(pictures) / 30
    assert sound_s == pytest.approx(picture_s, abs=0.002)
    assert onsets(y, SR // 10) / SR == pytest.approx(np.array([0.5, 1.5]) + 7 / 347, abs=0.004)
    around_speaker = pictures[:, 50:84, 223:257].astype(int)
    changed = abs(around_speaker - around_speaker[10]).max(axis=(1, 2)) > 60
    assert 0.5 <= (10 + changed[10:].argmax()) / 30 <= 0.5 + 1 / 30


def test_a_gif_plays_for_as_long_as_the_part_that_is_shown(tmp_path):
    from PIL import Image, ImageSequence

    options = {"start": 10, "seconds": 12.4, "size": (320, 240), "out": tmp_path / "r"}
    watch("treefrogs", video=tmp_path / "a.gif", **options)
    with Image.open(tmp_path / "a.gif") as gif:
        assert sum(frame.info["duration"] for frame in ImageSequence.Iterator(gif)) == 2400
        assert gif.size == (320, 240)
