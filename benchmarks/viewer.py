"""The window's frame rate with sound, and the speed of filming, each on one core.

Frames go to whatever display there is, or else to SDL's dummy; sound goes to its dummy device.
"""

import itertools
import os
import tempfile
import time
from pathlib import Path

import numpy as np
from timing import Row, show

from tungara.sims import watch
from tungara.sims.viewer.session import Session
from tungara.sims.viewer.sources import prepare
from tungara.sims.viewer.window import FPS, Window

SIZE = (1280, 720)
CROWDS = {
    "200 frogs": (
        "chorus",
        {"world.size_m": [30, 30], "animals.males.layout": "random"}
        | {"animals.males.count": 150, "animals.males.spacing_m": 1, "animals.females.count": 50},
    ),
    "200 critters": ("critters", {"world.size_m": [30, 30], "animals.critters.count": 200}),
    "300 living critters": ("speciation", {"animals.critters.life.founders": 300}),
    "1,000 frogs": (
        "chorus",
        {"world.size_m": [67, 67], "animals.males.layout": "random"}
        | {"animals.males.count": 750, "animals.males.spacing_m": 1, "animals.females.count": 250},
    ),
}


def frame_times_s(scenario: str, settings: dict, folder: Path) -> np.ndarray:
    """Each frame's CPU time: simulating, recording, mixing and drawing, with an animal open."""
    run = prepare(scenario, settings | {"run.seed": 1}, None, None)
    window, session = Window(SIZE, closes=True), Session(run.world(live=True), run, 0)
    times_s = []
    with window.showing(session), session.recording(folder):
        for _ in range(7 * FPS):
            began = time.process_time()
            window.player.loudspeaker.rest()  # or the device's clock would hold the world back
            window.frame(1 / FPS)
            times_s.append(time.process_time() - began)
    return np.array(times_s[2 * FPS :])


def _target(name: str) -> int | None:
    return None if name.startswith("1,000") else 1


def measure() -> list[Row]:
    os.environ["SDL_AUDIODRIVER"] = "dummy"
    if not os.environ.get("DISPLAY"):
        os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        paths = (Path(scratch) / str(number) for number in itertools.count())
        for name, (scenario, settings) in CROWDS.items():
            (folder := next(paths)).mkdir()
            times_s, target = frame_times_s(scenario, settings, folder), _target(name)
            for what, time_s in (
                ("mean", times_s.mean()),
                ("slowest 1%", np.quantile(times_s, 0.99)),
            ):
                rows.append(
                    Row(f"Window, {name}, {what}", "frames/s", 1 / time_s, "display", FPS, target)
                )
        watch("chorus", video=next(paths).with_suffix(".mp4"), seconds=0.1, out=next(paths))
        for name, (scenario, settings) in {"24 frogs": ("chorus", {}), **CROWDS}.items():
            video, out, began = next(paths).with_suffix(".mp4"), next(paths), time.process_time()
            watch(scenario, video=video, seconds=5, seed=1, settings=settings, out=out)
            rate = 5 * 30 / (time.process_time() - began)
            rows.append(
                Row(
                    f"Filming, {name}, with start-up",
                    "frames/s",
                    rate,
                    "real time",
                    30,
                    _target(name),
                )
            )
    return rows


if __name__ == "__main__":
    show(measure())
