"""A task's language, written down: each cue's sound, what was picked, and the bits that cross."""

import contextlib
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...audio.frames import MICROPHONE, SILENT
from ...audio.sample_rates import rate_for
from ...core.files import replacing
from ...envs import Needs, Scenario, World, load_scenario
from ...envs.build.outdoors import heights_of
from ...envs.config.schema import Task
from ...envs.mixing import mixer_of
from ..folders import TableFile, writing
from ..folders.mark import remove
from ..folders.names import PICKS, cue_sound
from ..soundtrack import highest_hz
from .policies import Policy, driven_world

_COLUMNS = {"cue": 0, "pick": None, "right": 0, "answers": 0, "share": 4}
_LONGEST_S, _PEAK = 30.0, 0.9
# A run's own episodes are usually too few to count, so it plays more, within these bounds.
_EPISODES_PER_CUE, _MOST_ANIMAL_TICKS, _MOST_SLOTS = 64, 30_000_000, 20_000


class Answers(NamedTuple):
    cues: np.ndarray  # (episodes,)
    picks: np.ndarray  # (episodes, animals that answer), as in `World.picks`

    def counts(self, task: Task) -> np.ndarray:
        """(cues, picks from 0): how often each followed each."""
        counts = np.zeros((len(task.cues), 2 if task.yes_to else len(task.cues) + 1))
        np.add.at(counts, (self.cues[:, None] - 1, self.picks.astype(int)), 1)
        return counts


def dictionary_files(task: Task) -> list[str]:
    return [PICKS, *(cue_sound(k + 1) for k in range(len(task.cues)))] if task.cues else []


def entropy_bits(weights: np.ndarray) -> float:
    shares = weights[weights > 0] / weights.sum()
    return float(shares @ np.log2(1 / shares))


def information_bits(counts: np.ndarray, episodes: int) -> float:
    """The mutual information of rows and columns.

    Chance alone makes a finite table uneven, so this takes off Miller and Madow's estimate of that.
    """
    parts = counts.sum(axis=1), counts.sum(axis=0), counts
    rows, columns, cells = map(entropy_bits, parts)
    spare = np.dot([np.count_nonzero(part) - 1 for part in parts], [-1, -1, 1])
    return max(0.0, rows + columns - cells - max(int(spare), 0) / (2 * episodes * np.log(2)))


def write_dictionary(
    folder: Path, world: World, heard: Answers, muted: Answers
) -> dict[str, float]:
    """picks.csv, and the `cue_sounds` of `world`. Returns the metrics of the language."""
    import soundfile

    task = world.scenario.task
    sounds, sr = cue_sounds(world)
    remove(folder, *(files := dictionary_files(task)))
    with writing(folder, *files):
        _write_picks(folder / PICKS, task, heard.counts(task))
        for cue, y in sounds.items():
            with replacing(folder / cue_sound(cue)) as draft:
                soundfile.write(draft, y, sr, "PCM_16")
    return {"cue_bits": entropy_bits(np.array(task.cues))} | {
        f"{whose}information_bits": float(information_bits(each.counts(task), len(each.cues)))
        for whose, each in (("", heard), ("muted_", muted))
    }


def write_dictionary_of_run(folder: Path, world: World, policy: Policy | None) -> dict[str, float]:
    """Nothing, unless a policy or a brain file is at work in a task that someone answers."""
    scenario, sources, cues = world.scenario, world.sources.shape[1], len(world.scenario.task.cues)
    trained = policy or any(cohort.brain for cohort in world.cohorts.values())
    if not (trained and len(world.answering)):
        return {}
    affordable = min(_MOST_ANIMAL_TICKS // world.answer_ticks.stop, _MOST_SLOTS) // sources
    if (episodes := min(_EPISODES_PER_CUE * cues, affordable)) < 4 * cues:
        return {}
    many = {"run.worlds": episodes}
    muting = {f"animals.{name}.channel": "muted" for name in scenario.task_groups}
    try:
        heard, muted = (
            _answers(load_scenario(scenario, changes), policy, world.threads)
            for changes in (many, many | muting)
        )
        each = load_scenario(scenario, {"run.worlds": cues})
        traced = driven_world(each, Needs(traced=cues), policy, 1)
        return write_dictionary(folder, traced, heard, muted)
    except Exception as error:
        if isinstance(error, OSError) or not policy:
            raise
        # The run itself is done, and its policy may be made for just that many worlds.
        why = f"the policy failed in {episodes} worlds at once ({error!r:.200})"
        warnings.warn(f"there is no dictionary, since {why}", stacklevel=4)
        return {}


def cue_sounds(world: World) -> tuple[dict[int, np.ndarray], int]:
    """What reaches the first who answers, from the others, in one episode played with each cue.

    There is a traced world for each. They share a seed and a gain, so a sender has the same level
    and onset in all of them.
    """
    scenario, cues = world.scenario, np.flatnonzero(world.scenario.task.cues) + 1
    world.reset(world.seeds[0], np.arange(world.n_worlds) + 1)
    ticks = min(world.answer_ticks.stop, round(_LONGEST_S * world.ear.tick_hz))
    frames, listener = world.advance(ticks).trace[cues - 1], world.answering[0]
    frames["sound"][..., listener] = SILENT
    ears = np.zeros((*frames.shape[:2], 1), MICROPHONE)
    for axis in "x_m", "y_m":
        ears[axis] = frames[axis][..., listener, None]
    sr, height_m = rate_for(max(highest_hz(world).values(), default=0)), heights_of(scenario)
    sounds = [
        mixer_of(world, [height_m[listener]], sr).mix(own, at)
        for own, at in zip(frames, ears, strict=True)
    ]
    gain = _PEAK / max(*(abs(y).max() for y in sounds), 1e-20)
    return {int(cue): gain * y for cue, y in zip(cues, sounds, strict=True)}, sr


def _answers(scenario: Scenario, policy: Policy | None, threads: int) -> Answers:
    world = driven_world(scenario, Needs(), policy, threads)
    world.advance(world.answer_ticks.stop)
    return Answers(world.cues, world.picks[:, world.answering])


def _write_picks(path: Path, task: Task, counts: np.ndarray) -> None:
    picks = np.array([1, 0]) if task.yes_to else np.arange(1, counts.shape[1])
    with contextlib.closing(TableFile(path, _COLUMNS)) as table:
        for cue in np.flatnonzero(counts.any(axis=1)) + 1:
            answers = counts[cue - 1, picks]
            table.add(
                cue=cue,
                pick=np.array([task.word_for(pick) for pick in picks.tolist()]),
                right=1 * (picks == task.right_pick(int(cue))),
                answers=answers,
                share=answers / answers.sum(),
            )
