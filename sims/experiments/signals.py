"""A sender sees one of K cues, and has only rhythm to name it by. Do words evolve?"""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ...agents.perception.senses import MAX_CUES
from ...audio.frames import SILENT
from ...audio.levels import to_db
from ...core.files import replacing
from ...core.random import spawn_seeds
from ...envs import Needs, World
from ..figures import COLOURS, GREY, curve, panels
from ..folders import TableFile
from ..soundtrack import microphone_heights_m, microphones, mixer_of
from ..statistics import Estimate, Table, grouped, mean_interval, where
from .breeding import Bred, breed
from .study import Plan, Row, Study

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

CUES, SHOWN_CUES = (2, 4, 6, 8), 4
MEASURES = {"right": "right", "muted": "muted", "by_level": "by peak level alone"}
SR = 22_050
_EPISODES = 1200  # a multiple of every number of cues
_LEVEL_BINS = 16
_SHOWN = {"animals.sender.level_db": 85, "animals.sender.start_s": 0.1}


def _played(bred: Bred, cues: np.ndarray, settings: dict[str, Any]) -> tuple[World, np.ndarray]:
    """Finished episodes with these cues, and their frames."""
    world = bred.world(settings | {"run.worlds": len(cues)}, Needs(traced=len(cues)))
    world.reset(spawn_seeds(world.seed, len(cues)), cues)
    return world, world.advance(world.scenario.ticks).trace


def _power(world: World, frames: np.ndarray) -> np.ndarray:
    """The sender's, as (episodes, ticks)."""
    own = frames[:, :, world.cohorts["sender"].first]
    return np.where(own["sound"] == SILENT, 0, own["power"])


def _guessed_by_level(peaks_db: np.ndarray, cues: np.ndarray) -> float:
    """How often a table from peak level to cue, made on half the episodes, is right on the rest."""
    bins = np.digitize(peaks_db, np.quantile(peaks_db, np.linspace(0, 1, _LEVEL_BINS + 1)), True)
    counts, half = np.zeros((_LEVEL_BINS + 1, MAX_CUES + 1)), len(cues) // 2
    np.add.at(counts, (bins[:half], cues[:half]), 1)
    return float(np.mean(counts.argmax(axis=1)[bins[half:]] == cues[half:]))


def _measures(bred: Bred, count: int) -> dict[str, Any]:
    cues = np.arange(_EPISODES) % count + 1
    world, frames = _played(bred, cues, {})
    picks = world.animals["pooled"][:, world.cohorts["listener"].first, 1 : count + 1].argmax(
        axis=1
    )
    confusions = np.zeros((MAX_CUES, MAX_CUES))
    np.add.at(confusions, (cues - 1, picks), count / _EPISODES)
    return {
        "right": np.trace(confusions) / count,
        "muted": bred.test({"animals.listener.channel": "muted"}).score,
        "by_level": _guessed_by_level(to_db(_power(world, frames).max(axis=1)), cues),
        "confusions": confusions,
    }


def _words(bred: Bred, count: int) -> dict[str, np.ndarray]:
    """The first cues' calls: amplitude at each tick, and sound."""
    world, frames = _played(bred, np.arange(SHOWN_CUES) % count + 1, _SHOWN)
    where_heard = microphones(world.scenario)[:1]
    return {
        "time_s": np.arange(frames.shape[1]) / world.ear.tick_hz,
        "calls_db": to_db(_power(world, frames)),
        "sounds": np.array(
            [
                mixer_of(world, microphone_heights_m(world.scenario)[:1], SR).mix(own, where_heard)
                for own in frames
            ]
        ),
    }


def _rows(plan: Plan) -> Iterator[Row]:
    for count in CUES:
        fixed = {
            "task.cues": [1] * count,
            "animals.sender.brain.senses": [f"cue_{k + 1}" for k in range(count)],
            "animals.listener.brain.actions": [f"pick_{k + 1}" for k in range(count)],
        }
        scenario = plan.scenario("signals", fixed, {"evolve.episodes": 4 * count})
        for seed in plan.seeds:
            bred = breed(plan, scenario, seed)
            yield {"cues": count, "seed": seed} | _measures(bred, count) | _words(bred, count)


def _headlines(table: Table) -> dict[str, Estimate]:
    return {
        f"cues_{count}.{name}": mean_interval(where(table, cues=count)[name], (0, 1))
        for count in CUES
        for name in MEASURES
    }


def _first_shown(table: Table) -> dict[str, Any]:
    return {name: column[0] for name, column in where(table, cues=SHOWN_CUES).items()}


def _draw_confusions(axes: "Axes", shown: dict[str, Any]) -> None:
    shares, names = shown["confusions"][:SHOWN_CUES, :SHOWN_CUES], np.arange(SHOWN_CUES) + 1
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for (cue, pick), share in np.ndenumerate(shares):
        colour = "white" if share > 0.5 else "black"
        axes.text(pick, cue, f"{share:.0%}", ha="center", va="center", color=colour)
    axes.set_xticks(names - 1, names)
    axes.set_yticks(names - 1, names)
    axes.set(xlabel="The listener's pick", ylabel="The sender's cue")
    axes.set_title(f"The first seed with {SHOWN_CUES} cues")


def _draw_words(axes: "Axes", shown: dict[str, Any]) -> None:
    heights = np.clip(1 + (shown["calls_db"] - _SHOWN["animals.sender.level_db"]) / 60, 0, 1)
    for cue, (height, colour) in enumerate(zip(heights, COLOURS, strict=False)):
        axes.fill_between(shown["time_s"], -cue, 0.85 * height - cue, step="post", color=colour)
    axes.set_yticks(-np.arange(SHOWN_CUES), [f"cue {k + 1}" for k in range(SHOWN_CUES)])
    axes.set(xlabel="Time (s)", title="Its words: level over 60 dB")


def _draw(figure: "Figure", table: Table) -> None:
    scores, confusions, words = panels(figure, 3)
    for name, label in MEASURES.items():
        shares = np.transpose([*grouped(table, name, "cues").values()])
        curve(scores, CUES, shares, label, bounds=(0, 1), dotted=True)
    scores.plot(CUES, 1 / np.array(CUES), "--", color=GREY, linewidth=0.8, label="chance")
    scores.set(xlabel="Number of cues", ylabel="Share of right picks", xticks=CUES, ylim=(0, 1.03))
    scores.set_title("Champions on fresh episodes")
    scores.legend(loc="lower left")
    _draw_confusions(confusions, _first_shown(table))
    _draw_words(words, _first_shown(table))


def _files(folder: Path, table: Table) -> None:
    import soundfile

    for cue, y in enumerate(_first_shown(table)["sounds"], 1):
        with replacing(folder / f"cue-{cue}.wav") as draft:
            soundfile.write(draft, y, SR, "FLOAT")
    columns = {"cues": 0, "seed": 0, "cue": 0, "pick": 0, "share": 4}
    with contextlib.closing(TableFile(folder / "picks.csv", columns)) as picks:
        for count, seed, shares in zip(
            table["cues"], table["seed"], table["confusions"], strict=True
        ):
            cue, pick = np.indices((count, count)) + 1
            picks.add(cues=count, seed=seed, cue=cue, pick=pick, share=shares[:count, :count])


STUDY = Study(
    rows=_rows,
    columns={"cues": 0, "seed": 0} | dict.fromkeys(MEASURES, 4),
    conditions=len(CUES),
    headlines=_headlines,
    draw=_draw,
    files=_files,
    takes=("set", "threads"),
    seeds=5,
)
