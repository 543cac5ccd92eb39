"""What `signals` and `words` share: evolving a language, and asking what in its sound matters."""

import contextlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ...agents.perception.senses import MAX_CUES
from ...audio.levels import to_db, to_power
from ...core.files import replacing
from ...core.random import spawn_seeds
from ...envs import World
from ..figures import COLOURS, GREY, curve, panels
from ..folders import TableFile
from ..folders.names import PICKS, cue_sound
from ..runs.dictionary import Answers, cue_sounds, information_bits
from ..statistics import Estimate, Table, grouped, mean_interval, where
from .breeding import Bred, breed
from .study import Plan, Row, Study

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

SHARES = {
    "right": "right",
    "muted": "muted",
    "by_level": "by level alone",
    "unordered": "by levels in any order",
}
_EPISODES_PER_CUE = 400
_NEIGHBOURS = (5, 15, 45)


def _heard_db(world: World) -> np.ndarray:
    """(episodes, ticks): the listener's readings above its threshold, until it has answered."""
    readings = []
    for _ in range(world.answer_ticks.stop):
        world.advance(1)
        readings.append(world.above_threshold_db[:, world.answering[0]].mean(axis=(1, 2)))
    return np.transpose(readings)


def decoded(features: np.ndarray, cues: np.ndarray) -> float:
    """How often the nearest of half the episodes vote for the cue of the rest, at best."""
    from scipy.spatial import KDTree

    points, half = features.reshape(len(cues), -1), len(cues) // 2
    points = points + np.random.default_rng(0).normal(0, 1e-6, points.shape)  # to break ties
    _, nearest = KDTree(points[:half]).query(points[half:], max(_NEIGHBOURS))
    votes = np.cumsum(cues[nearest, None] == np.arange(cues.max() + 1), axis=1, dtype=np.uint8)
    return max(float(np.mean(votes[:, k - 1].argmax(axis=1) == cues[half:])) for k in _NEIGHBOURS)


def level_controls(heard_db: np.ndarray, cues: np.ndarray) -> dict[str, float]:
    """The best of three decoders of one level, and that of those which know all but the order."""
    peak_db = heard_db.max(axis=1)
    levels = peak_db, to_db(to_power(heard_db).sum(axis=1)), heard_db.mean(axis=1)
    by_level = max(decoded(level, cues) for level in levels)
    in_order = np.sort(heard_db, axis=1)
    shapes = in_order, in_order / (peak_db[:, None] + 1), (in_order - peak_db[:, None]).clip(-20)
    unordered = max(by_level, *(decoded(shape, cues) for shape in shapes))
    return {"by_level": by_level, "unordered": unordered}


def _measures(bred: Bred, count: int) -> dict[str, Any]:
    cues = np.arange(_EPISODES_PER_CUE * count) % count + 1
    world = bred.world({"run.worlds": len(cues)})
    world.reset(spawn_seeds(world.seed, len(cues)), cues)
    heard_db = _heard_db(world)
    counts = Answers(cues, world.picks[:, world.answering]).counts(world.scenario.task)
    shares = counts[:, 1:] / counts.sum(axis=1, keepdims=True)
    return level_controls(heard_db, cues) | {
        "right": np.trace(shares) / count,
        "muted": bred.test({"animals.listener.channel": "muted"}).score,
        "information_bits": information_bits(counts, len(cues)),
        "confusions": np.pad(shares, (0, MAX_CUES - count)),
    }


def _rows(name: str, counts: tuple[int, ...], shown: int, each: int, plan: Plan) -> Iterator[Row]:
    for count in counts:
        fixed = {
            "task.cues": count,
            "animals.sender.brain.senses": ["cues"],
            "animals.listener.brain.actions": ["picks"],
        }
        scenario = plan.scenario(name, fixed, {"evolve.episodes": each * count} if each else {})
        for seed in plan.seeds:
            bred, words = breed(plan, scenario, seed), {}
            if count == shown and seed == plan.seeds[0]:
                sounds, sr = cue_sounds(bred.population.traced_world(bred.champion))
                words = {"sounds": sounds, "sr": sr}
            yield {"cues": count, "seed": seed, "words": words} | _measures(bred, count)


def _headlines(table: Table) -> dict[str, Estimate]:
    return {
        f"cues_{count}.{name}": mean_interval(values, (0, 1 if name in SHARES else np.log2(count)))
        for count in dict.fromkeys(table["cues"].tolist())
        for name in (*SHARES, "information_bits")
        for values in [where(table, cues=count)[name]]
    }


def _shown(table: Table) -> dict[str, Any]:
    row = next(k for k, words in enumerate(table["words"]) if words)
    return {name: column[row] for name, column in table.items()} | table["words"][row]


def _draw_confusions(axes: "Axes", shown: dict[str, Any]) -> None:
    count = shown["cues"]
    shares, names = shown["confusions"][:count, :count], np.arange(count) + 1
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for cue, pick in np.argwhere(shares >= 0.005):
        colour = "white" if (share := shares[cue, pick]) > 0.5 else "black"
        axes.text(pick, cue, f"{100 * share:.0f}", ha="center", va="center", color=colour, size=8)
    axes.set_xticks(names - 1, names)
    axes.set_yticks(names - 1, names)
    axes.set(xlabel="The listener's pick, in percent", ylabel="The sender's cue")
    axes.set_title(f"The first seed with {count} cues")


def _draw_words(axes: "Axes", shown: dict[str, Any]) -> None:
    for cue, y in shown["sounds"].items():
        step = shown["sr"] // 200
        heights = 0.45 * np.maximum.reduceat(abs(y[:, 0]), starts := np.arange(0, len(y), step))
        colour = COLOURS[(cue - 1) % len(COLOURS)]
        axes.fill_between(starts / shown["sr"], -cue - heights, heights - cue, color=colour)
    axes.set_yticks([-cue for cue in shown["sounds"]], [f"cue {cue}" for cue in shown["sounds"]])
    axes.set(xlabel="Time (s)", title="Its words")


def _draw(figure: "Figure", table: Table) -> None:
    scores, confusions, words = panels(figure, 3)
    counts = np.unique(table["cues"])
    for name, label in SHARES.items():
        shares = np.transpose([*grouped(table, name, "cues").values()])
        curve(scores, counts, shares, label, bounds=(0, 1), dotted=True)
    scores.plot(counts, 1 / counts, "--", color=GREY, linewidth=0.8, label="chance")
    scores.set(xlabel="Number of cues", ylabel="Share right", xticks=counts, ylim=(0, 1.03))
    scores.set_title("Champions on fresh episodes")
    scores.legend(loc="upper center", bbox_to_anchor=(0.5, -0.18), ncols=2)
    _draw_confusions(confusions, _shown(table))
    _draw_words(words, _shown(table))


def _files(folder: Path, table: Table) -> None:
    import soundfile

    for cue, y in (shown := _shown(table))["sounds"].items():
        with replacing(folder / cue_sound(cue)) as draft:
            soundfile.write(draft, y, shown["sr"], "PCM_16")
    columns = {"cues": 0, "seed": 0, "cue": 0, "pick": 0, "share": 4}
    with contextlib.closing(TableFile(folder / PICKS, columns)) as picks:
        for count, seed, shares in zip(
            table["cues"], table["seed"], table["confusions"], strict=True
        ):
            cue, pick = np.indices((count, count)) + 1
            picks.add(cues=count, seed=seed, cue=cue, pick=pick, share=shares[:count, :count])


def study_of(name: str, counts: tuple[int, ...], shown: int, episodes_per_cue: int = 0) -> Study:
    """Of a scenario, at each of these `counts` of cues. The words of one are `shown`."""
    return Study(
        rows=partial(_rows, name, counts, shown, episodes_per_cue),
        columns={"cues": 0, "seed": 0} | dict.fromkeys((*SHARES, "information_bits"), 4),
        conditions=len(counts),
        headlines=_headlines,
        draw=_draw,
        files=_files,
        takes=("set", "threads"),
        seeds=5,
    )
