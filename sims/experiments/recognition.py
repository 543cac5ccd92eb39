"""A receiver in the style of Phelps and Ryan: which nets can learn to recognise a whine?"""

import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ...agents.nets.recurrent import RecurrentNet
from ...agents.perception.ears import LEVEL_UNIT_DB, SIDE_UNIT_DB
from ...audio.ear import Ear
from ...audio.recordings import read_mono, sound_files
from ...core.errors import InputError
from ...envs import World, load_scenario
from ..evolution.population import Trial
from ..figures import COLOURS, dots, panels, reference
from ..statistics import Estimate, Table, grouped, mean_interval, where
from .breeding import Bred, breed
from .study import Plan, Row, Study

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_BRAIN = "animals.listener.brain"
_POOLED = {f"{_BRAIN}.context": 0, "task.answer_s": [0, 1e9]}
NETS: dict[str, dict[str, Any]] = {
    "recurrent": {},
    "delay-line": _POOLED | {f"{_BRAIN}.taps_s": [0, 0.05, 0.1], "task.pool": "max"},
    "memoryless": _POOLED | {"task.pool": "mean"},
}
WHINE, FOILS = 1, {"noise": 2, "reversed": 3, "upward": 4}  # cues
FRAMES = "reversed frames"
WHINE_S, _SHORTEST_S, _WITHIN_DB = 0.34, 0.15, 30  # for finding whines in a recording
_MOST_WHINES = 100
_CAREFUL = {"evolve.episodes": 128, "evolve.mutation_rate": 0.1}  # else one in ten misses 0.95
WHINES_ALONE: dict[str, float] = {
    f"speakers.{k}.call.notes.chuck.repeats": 0 for k in ("whine", *FOILS)
}
# A voice's noise and harmonics are drawn from its pitch, so these are sounds that no net has met.
_UNHEARD = WHINES_ALONE | {
    f"speakers.{k}.call.notes.whine.pitch_hz": 987.5 for k in ("whine", "noise", "reversed")
}
_UNHEARD["speakers.upward.call.notes.whine.pitch_hz"] = 406.5


def find_whines(source: Path) -> dict[str, tuple[np.ndarray, int]]:
    """The first 0.34 s of each loud call in a recording, or in a folder of them, by name."""
    ear, whines = Ear(1, 300, 1400, 100), {}
    for file in sound_files(source):
        y, sr = read_mono(file)
        level_db = ear.listen(y, sr)[:, 0]
        loud = level_db > max(level_db.max(initial=0) - _WITHIN_DB, 0)
        edges_s = (
            np.flatnonzero(np.diff(loud, prepend=False, append=False)).reshape(-1, 2) / ear.tick_hz
        )
        for start_s, end_s in edges_s[np.diff(edges_s)[:, 0] >= _SHORTEST_S]:
            cut = y[round(start_s * sr) : round(min(end_s, start_s + WHINE_S) * sr)]
            name = file.relative_to(source) if source.is_dir() else file.name
            whines[f"real {name} at {start_s:.2f} s"] = cut.copy(), sr
        if len(whines) > _MOST_WHINES:
            raise InputError(
                f"{source}: it has over {_MOST_WHINES} calls; give a shorter recording"
            )
    if not whines:
        raise InputError(
            f"{source}: no call of {_SHORTEST_S} s or more was found from 300 to 1,400 Hz; "
            "give a recording of whines, or a folder of them"
        )
    return whines


def playing(file: Path) -> dict[str, Any]:
    """Settings that play a recording as the whine, or backwards as the only foil."""
    own = {"file": file, "pitch": 1, "tempo": 1}
    settings = {f"speakers.{name}.{k}": own[k] for name in ("whine", "reversed") for k in own}
    return settings | {"task.cues": [1, 0, 1, 0]}


def _yes_shares(trial: Trial, foil: int) -> tuple[float, float]:
    right = trial.results["right"][:, 0]
    return right[trial.cues == WHINE].mean(), 1 - right[trial.cues == foil].mean()


def _yes_to_frames(bred: Bred) -> tuple[float, float]:
    """To what the ear gives for whines, and to the same frames in reverse order."""
    scenario, (brain,) = bred.population.scenario, bred.population.brains(bred.champion)
    whines = _UNHEARD | {"task.cues": [1, 0, 0, 0], "run.worlds": 256}
    world, heard = World(load_scenario(scenario, whines), threads=1), []
    for _ in range(scenario.ticks):
        world.advance(1)
        ears, threshold_db = world.ears_db[:, 0], world.animals["traits"]["threshold_db"]
        levels = (ears.mean(axis=1) - threshold_db) / LEVEL_UNIT_DB
        heard.append(np.c_[levels, (ears[:, 0] - ears[:, 1]) / SIDE_UNIT_DB])
    frames = np.stack(heard, axis=1)
    answers = RecurrentNet.from_brain(brain).run(np.concatenate([frames, frames[:, ::-1]]))
    asked = answers[:, world.answer_ticks, 0]
    yes = getattr(asked, scenario.task.pool)(axis=1) > 0
    return yes[: len(frames)].mean(), yes[len(frames) :].mean()


def _tests(bred: Bred, real: Mapping[str, Path]) -> Iterator[tuple[str, tuple[float, float]]]:
    trial = bred.test(_UNHEARD)
    yield from ((foil, _yes_shares(trial, cue)) for foil, cue in FOILS.items())
    yield FRAMES, _yes_to_frames(bred)
    for name, file in real.items():
        trial = bred.test(playing(file) | {"evolve.test_episodes": 128})
        yield name, _yes_shares(trial, FOILS["reversed"])


def _rows(plan: Plan) -> Iterator[Row]:
    import soundfile

    whines = find_whines(plan.data) if plan.data else {}
    fixed = {"animals.listener.activation_hz": 100, "world.tick_hz": 100, f"{_BRAIN}.senses": []}
    fixed |= {"evolve.traits": {}, "evolve.genes.activation_rate": False}
    fixed |= {"task.cues": [4, 2, 1, 1], "task.yes_to": [1]}
    scenario = plan.scenario("recognition", fixed, _CAREFUL)
    with tempfile.TemporaryDirectory() as folder:
        real = {name: Path(folder, f"{k}.wav") for k, name in enumerate(whines)}
        for name, (y, sr) in whines.items():
            soundfile.write(real[name], y, sr, "FLOAT")
        for net, changes in NETS.items():
            for seed in plan.seeds:
                bred = breed(plan, load_scenario(scenario, changes), seed)
                for foil, (to_whine, to_foil) in _tests(bred, real if net == "recurrent" else {}):
                    shares = {"yes_to_whine": to_whine, "yes_to_foil": to_foil}
                    accuracy = (to_whine + 1 - to_foil) / 2
                    yield {"net": net, "foil": foil, "seed": seed, **shares, "accuracy": accuracy}


def _real(table: Table) -> Table:
    return {
        name: column[np.char.startswith(table["foil"], "real ")] for name, column in table.items()
    }


def _headlines(table: Table) -> dict[str, Estimate]:
    found = {
        f"{net}.{foil.replace(' ', '_')}": mean_interval(
            where(table, net=net, foil=foil)["accuracy"], (0, 1)
        )
        for net in NETS
        for foil in (*FOILS, FRAMES)
    }
    if len((real := _real(table))["seed"]):
        by_seed = grouped(real, "accuracy", "seed").values()
        found["recurrent.real_whines"] = mean_interval([each.mean() for each in by_seed], (0, 1))
        found["share_of_real_whines_preferred"] = Estimate(float((real["accuracy"] > 0.5).mean()))
    return found


def _draw(figure: "Figure", table: Table) -> None:
    by_seed = grouped(_real(table), "accuracy", "seed")
    for axes, net, colour in zip(panels(figure, 3, sharey=True), NETS, COLOURS, strict=False):
        groups = {k: where(table, net=net, foil=k)["accuracy"] for k in (*FOILS, FRAMES)}
        if by_seed and net == "recurrent":
            groups["real whines reversed"] = np.array([each.mean() for each in by_seed.values()])
        label = "Balanced accuracy" * (net == "recurrent")
        dots(axes, groups, label, colours=[colour], bounds=(0, 1))
        reference(axes, 0.5, "chance")
        axes.set(title=f"A {net} net", xlabel="The whine against", ylim=(0.4, 1.03))


def _count(plan: Plan) -> int:
    return len(NETS) * (len(FOILS) + 1) + (len(find_whines(plan.data)) if plan.data else 0)


STUDY = Study(
    rows=_rows,
    columns={
        "net": None,
        "foil": None,
        "seed": 0,
        "yes_to_whine": 4,
        "yes_to_foil": 4,
        "accuracy": 4,
    },
    conditions=_count,
    headlines=_headlines,
    draw=_draw,
    takes=("set", "data", "threads"),
    seeds=5,
)
