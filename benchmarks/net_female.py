"""The net female's choices, for docs/frogs.md: `python benchmarks/net_female.py [DATA [BRAIN]]`.

DATA is a folder with recordings of túngara frogs in `tungara/` (chucks-0.mp3 to chucks-3.mp3, and
three-calls.wav), and of other species under `frogs/`. Without it, only synthetic calls are played.
"""

import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np

from tungara.envs import World, load_scenario
from tungara.sims.choice.staging import stage
from tungara.sims.choice.trials import NEITHER, A, run_trials

SEED, MALE = 2027, "tungara-male"
HER = {"animals.females.species": "tungara-net-female"}
if sys.argv[2:]:
    HER["animals.females.brain.file"] = sys.argv[2]
WHINES = {"both.call.notes.chuck.repeats": 0}
NOISE = {"b.call.notes.whine.noise": 1, "b.call.notes.whine.noise_spectrum": [[400, 0], [1000, 0]]}
SPECIES = ["bullfrog", "gray-treefrog", "japanese-treefrog", "spring-peeper", "field-cricket"]


def play(a, b, settings, trials):
    with tempfile.TemporaryDirectory() as scratch:
        return run_trials(stage((a, b), HER | settings, Path(scratch)), trials, SEED, 1)


def pair(name, a, b, settings, trials=1000):
    test = play(a, b, settings, trials)
    chose = 1 - test.share(NEITHER).mean
    print(f"{name:44} A {test.share(A).mean:4.0%} of the {chose:4.0%} of {trials} that chose")


def foil(name, a, b, settings):
    pair(f"whine against {name}", a, b, settings, 200)
    alone = play(a, b, settings | {"a.plays": 0}, 100)
    print(f"{'  that alone':44} reached by {1 - alone.share(NEITHER).mean:.0%} of 100")


def chucks(a, b):
    return {"a.call.notes.chuck.repeats": a, "b.call.notes.chuck.repeats": b}


def synthetic():
    for a, b in (1, 0), (2, 1), (3, 1), (2, 0), (3, 0), (7, 0), (3, 2), (4, 2), (6, 3), (7, 6):
        pair(f"synthetic chucks, {a} against {b}", MALE, MALE, chucks(a, b))
    pair("the same call", MALE, MALE, chucks(1, 1), 2000)
    for key, value in ("a.level_db", 85), ("a.level_db", 88), ("b.period_s", 4):
        pair(f"{key} = {value}", MALE, MALE, WHINES | {key: value}, 400)
    pair("leading by 50 ms", MALE, MALE, WHINES | {"protocol.lag_s": 0.05}, 400)
    pitches = {"a.call.notes.chuck.pitch_hz": 205, "b.call.notes.chuck.pitch_hz": 260}
    pair("a chuck of 205 Hz against 260 Hz", MALE, MALE, chucks(1, 1) | pitches, 400)
    pair("a whine alone", MALE, MALE, WHINES | {"b.plays": 0}, 100)
    pair("a whine alone, at 55 dB", MALE, MALE, WHINES | {"b.plays": 0, "a.level_db": 55}, 100)
    for key, value in ("world.ground", "forest"), ("world.noise_db", 70):
        pair(f"1 chuck against 0, {key} = {value}", MALE, MALE, chucks(1, 0) | {key: value}, 400)
    foil("its reversal", MALE, MALE, WHINES | {"b.reverse": True})
    foil("noise with its envelope", MALE, MALE, WHINES | NOISE)
    foil("a chuck", MALE, MALE, chucks(0, 1) | {"b.call.notes.whine.repeats": 0})
    for species in SPECIES:
        foil(species, MALE, species, {"a.call.notes.chuck.repeats": 0})
    for cut in ["delays"], ["feedback"], ["delays", "feedback"]:
        settings = WHINES | {"b.reverse": True, "animals.females.brain.cut": cut}
        pair(f"against its reversal, cut {', '.join(cut)}", MALE, MALE, settings, 200)


def recorded(data):
    calls = [data / "tungara" / f"chucks-{count}.mp3" for count in range(4)]
    for a, b in (1, 0), (2, 1), (3, 1), (2, 0), (3, 0), (3, 2):
        pair(f"recorded chucks, {a} against {b}", calls[a], calls[b], {})
    for call in calls[0], data / "tungara" / "three-calls.wav":
        foil(f"its reversal, {call.name}", call, call, {"b.reverse": True})
    others = sorted(path for path in (data / "frogs").rglob("*") if path.suffix in (".mp3", ".wav"))
    alone = {"a.plays": 0, "b.whole": True, "protocol.limit_s": 120}
    reached = [1 - play(MALE, other, alone, 8).share(NEITHER).mean for other in others]
    print(f"{len(others)} recordings of other frogs, alone: reached by {np.mean(reached):.0%}")


def choruses():
    for name in "frogs", "chorus":
        for control in {}, {"animals.females.brain.cut": ["delays", "feedback"]}:
            settings = {"run.seed": SEED, "run.worlds": 25, "animals.females.again": False}
            world = World(load_scenario(name, HER | settings | control), threads=1)
            world.advance(world.scenario.ticks)
            chose = world.tallies["choices"][:, world.cohorts["females"].numbers]
            print(f"{name}{', cut' * bool(control)}: {chose.mean():.0%} of {chose.size} chose")


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    choruses()
    if sys.argv[1:]:
        recorded(Path(sys.argv[1]))
    synthetic()
