"""Stores one of each thing that users keep: python tests/stored/store.py FOLDER.

Run it once for each release, with that release installed, and never change what it stored.
Everything is zipped, so that no checkout alters a line ending.
"""

import contextlib
import shutil
import signal
import sys
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import soundfile

from tungara.envs import World
from tungara.sims import evolve, run, sweep, train

SR = 8000
SPECIES = """\
description = "A toad that trills"
behaviour = "resetter"
level_db = 86
period_s = { mean = 1.1, sd = 0.1 }
caller.reset_slope = 0.3

[call.notes.trill]
duration_s = 0.3
pitch_hz = 1400
harmonics = [1, 0.2]
pulse_hz = 30

[q10]
at_c = 20
call_rate = 1.6
pulse_rate = 2.0
source = "assumed"
"""
SCENARIO = """\
description = "Every kind of animal"
interventions = [{ time_s = 15, who = "toads", deaf = true }]

[world]
size_m = [12, 12]
noise_db = 40
noise_file = "hiss.wav"

[animals.toads]
species = "toad.toml"
count = 2

[animals.males]
species = "tungara-male"
count = 2

[animals.treefrogs]
species = "japanese-treefrog"
count = 2

[animals.bullfrogs]
species = "bullfrog"
count = 2
territory.defends = true

[animals.females]
species = "tungara-female"
count = 2

[speakers.playback]
file = "high-0.wav"
position_m = [1, 1]
period_s = 3

[microphones.near]
position_m = [6, 6]

[run]
seconds = 20

[record]
audio = true
audio_hz = 8000
"""
RIVALS = """\
[animals.males]
species = "toad.toml"
positions_m = [[9, 10], [11, 10]]

[task]
reward = { calls = 1 }

[run]
seconds = 5

[evolve]
population = 6
episodes = 2
test_episodes = 4
optimiser = "cma"
traits = { reset_slope = [0, 1] }
"""
FITNESS = 'def loud(tallies):\n    return tallies["voice_s"]\n'
SMALL = {"evolve.population": 6, "evolve.episodes": 4, "evolve.test_episodes": 8}


def write_inputs():
    for name, text in ("toad", SPECIES), ("scenario", SCENARIO), ("rivals", RIVALS):
        Path(f"{name}.toml").write_text(text)
    Path("stored_fitness.py").write_text(FITNESS)
    rng, t = np.random.default_rng(0), np.arange(2 * SR) / SR
    soundfile.write("hiss.wav", rng.normal(0, 0.1, SR // 2), SR)
    rows = ["file,label"]
    for label, hz in ("low", 600), ("high", 2400):
        for take in range(3):
            y = np.sin(2 * np.pi * hz * (1 + take / 50) * t) * (abs(t % 1 - 0.5) < 0.15)
            soundfile.write(f"{label}-{take}.wav", 0.5 * y + rng.normal(0, 0.002, len(t)), SR)
            rows.append(f"{label}-{take}.wav,{label}")
    Path("labels.csv").write_text("\n".join(rows))
    train("labels.csv", out="recogniser.npz", high_hz=3600, threads=1)
    for name in "labels.csv", "low-1.wav", "low-2.wav", "high-1.wav", "high-2.wav":
        Path(name).unlink()


@contextlib.contextmanager
def stopped_at(tick):
    advance = World.advance

    def until(world, ticks):
        results = advance(world, min(ticks, tick - world.tick))
        if world.tick == tick:
            signal.raise_signal(signal.SIGINT)
        return results

    with mock.patch.object(World, "advance", until), contextlib.suppress(KeyboardInterrupt):
        yield


def store(kept):
    write_inputs()
    common = {"seed": 1, "threads": 1}
    with stopped_at(1250):
        run("scenario.toml", out="../run", **common)
    few = {"animals.critters.count": 12, "animals.critters.life.founders": 8, "food.patches": 8}
    run("pond", seconds=30, settings=few | {"world.size_m": [12, 12]}, out="../pond", **common)
    evolve("pulse", generations=3, settings=SMALL, out="../evolved-net", **common)
    shutil.copyfile("../evolved-net/champion.npz", "brain.npz")
    fitness = "stored_fitness:loud"
    evolve("rivals.toml", generations=3, fitness=fitness, out="../evolved-traits", **common)
    sweep("rivals.toml", {"world.noise_db": [30, 60]}, replicates=2, out="../sweep", **common)
    shutil.rmtree("../sweep/cells/1-2")
    shutil.rmtree("__pycache__", ignore_errors=True)
    for folder in Path("..").iterdir():
        (folder / "report.html").unlink(missing_ok=True)  # large, and made from the rest
        (folder / "figure.png").unlink(missing_ok=True)
        shutil.make_archive(str(kept / folder.name), "zip", folder)


if __name__ == "__main__":
    kept = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "inputs").mkdir()
        with contextlib.chdir(Path(scratch, "inputs")):
            store(kept)
