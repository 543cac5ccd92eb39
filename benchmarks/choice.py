"""The figures in docs/choice.md.

python benchmarks/choice.py [tungara] [leader] [species] [pond] [voices FOLDER]

`voices` takes a folder of males' species files, such as `tungara voice` writes.
"""

import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np

from tungara.envs import World, load_scenario
from tungara.sims.choice.female import female_lines
from tungara.sims.choice.staging import stage
from tungara.sims.choice.trials import NEITHER, A, run_trials

MALE, GRAY, SEED = "tungara-male", "gray-treefrog", 2027
HER = "animals.females."
OTHERS = GRAY, "spring-peeper", "bullfrog", "field-cricket", "japanese-treefrog"


def share(male: str, changes: dict, trials: int) -> tuple[float, float]:
    """The percent that chose A, and that made no choice."""
    with tempfile.TemporaryDirectory() as scratch:
        test = run_trials(stage((male, male), changes, Path(scratch)), trials, SEED, 1)
    return 100 * test.share(A).mean, 100 * test.share(NEITHER).mean


def show(label: str, male: str, tests: list[dict], trials: int = 600) -> None:
    chose, unmoved = np.transpose([share(male, changes, trials) for changes in tests])
    print(f"{label}: {chose.round().tolist()}; no choice at most {unmoved.max():.0f}%", flush=True)


def chucks(a: int, b: int) -> dict:
    return {"a.call.notes.chuck.repeats": a, "b.call.notes.chuck.repeats": b}


def pulses(hz: float, seconds: float = 1.0) -> dict:
    shares = {"duration_s": 0.5, "gap_s": 0.5, "attack_s": 0.38, "decay_s": 0.12}
    note = {key: part / hz for key, part in shares.items()} | {"repeats": round(hz * seconds)}
    return {f"b.call.notes.pulse.{key}": value for key, value in note.items()}


def tungara() -> None:
    pairs = (1, 0), (2, 1), (3, 1), (4, 2), (3, 2)
    show(f"chucks {pairs}", MALE, [chucks(*pair) for pair in pairs], 1000)
    pitches = {"a.call.notes.chuck.pitch_hz": 205, "b.call.notes.chuck.pitch_hz": 260}
    show(
        "lower chuck; 1 dB louder", MALE, [chucks(1, 1) | x for x in (pitches, {"a.level_db": 83})]
    )
    world = World(load_scenario("chorus", {"run.worlds": 40, "run.seed": SEED}), threads=1)
    world.advance(world.scenario.ticks)
    chose = world.tallies["choices"][:, world.cohorts["females"].numbers]
    print(f"chorus: {100 * chose.mean():.0f}% of {chose.size} chose")


def leader() -> None:
    lags_s = 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.6
    for pair in (0, 0), (0, 3), (1, 1):
        tests = [chucks(*pair) | {"protocol.lag_s": lag_s} for lag_s in lags_s]
        show(f"chucks {pair}, leading by {lags_s}", MALE, tests, 400)


def species() -> None:
    gray = {HER + "species": f"{GRAY}-female"}
    show("against 10, 15, 25, 50 pulses", GRAY, [gray | pulses(hz) for hz in (10, 15, 25, 50)], 200)
    show("against 0.5, 0.75, 1.5 s", GRAY, [gray | pulses(20, s) for s in (0.5, 0.75, 1.5)], 200)
    for male in OTHERS:
        copies = [{"b.tempo": 0.5}, {"b.tempo": 2}, {"b.pitch": 1.8}]
        her = {HER + "species": f"{male}-female"}
        show(f"{male} against slow, fast, high", male, [her | copy for copy in copies], 100)


def pond() -> None:
    for males in (MALE, *OTHERS[:3]), (MALE, *OTHERS):
        changes = {"world.size_m": [16, 16], "run.worlds": 20, "run.seed": SEED}
        changes |= {"animals.males.count": 0, HER + "count": 0}
        for k, male in enumerate(males):
            female = f"{male.removesuffix('-male')}-female"
            changes[f"animals.m{k}"] = {"species": male, "count": 4}
            changes[f"animals.f{k}"] = {"species": female, "count": 5, "wants": [f"m{k}"]}
        world = World(load_scenario("chorus", changes), threads=1)
        world.advance(round(300 * world.ear.tick_hz))
        for k, male in enumerate(males):
            own = world.tallies[:, world.cohorts[f"f{k}"].numbers]
            right, chose = own["right_choices"].sum(), own["choices"].sum()
            print(f"{male} of {len(males)}: {chose:.0f} of {own.size} chose, {right:.0f} her own")


def voices(folder: str) -> None:
    for male in sorted(set(Path(folder).glob("*.toml")) - set(Path(folder).glob("*-female.toml"))):
        with tempfile.TemporaryDirectory() as scratch:
            female, text = Path(scratch, "female.toml"), "\n".join(female_lines(male))
            female.write_text(text)
            copies = [{"b.tempo": 0.5}, {"b.tempo": 2}, {"b.pitch": 1.8}]
            label = f"{male.stem} ({'pulsed' if 'best_pulse_hz' in text else 'plain'})"
            show(label, str(male), [{HER + "species": female} | copy for copy in copies], 40)


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    if sys.argv[1:2] == ["voices"]:
        voices(sys.argv[2])
    else:
        for study in tungara, leader, species, pond:
            if study.__name__ in sys.argv[1:] or not sys.argv[1:]:
                study()
