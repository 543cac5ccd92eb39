"""A task with cues, watched as one episode after another."""

import numpy as np

from ...envs import Scenario, World
from ...envs.drawing.activity import voices_of

_VERDICT_S = 1.0  # each episode goes on for this much longer, so that its verdict can be read
_FEWEST_EPISODES, _LONGEST_S = 8, 90.0  # of a film whose length is not given
_COLUMNS, _RANGE_DB = 120, 40


def loops(scenario: Scenario) -> bool:
    return bool(scenario.task.cues) and not scenario.living


def episode_ticks(scenario: Scenario) -> int:
    return scenario.ticks + round(_VERDICT_S * scenario.world.tick_hz)


def usual_ticks(scenario: Scenario) -> int:
    """Time for every cue to be shown, if that is not too long."""
    ticks, cues = episode_ticks(scenario), int(np.count_nonzero(scenario.task.cues))
    most = max(int(_LONGEST_S * scenario.world.tick_hz / ticks), 1)
    return ticks * min(max(cues, _FEWEST_EPISODES), most)


class Questions:
    """What has been asked and answered. Its arrays have a row for each cue, by number."""

    def __init__(self, world: World) -> None:
        self._world, self._rng = world, np.random.default_rng(world.seed)
        self.task, self.answering = world.scenario.task, world.answering
        self.cues = np.flatnonzero(self.task.cues) + 1
        self._coming = self._rng.permutation(self.cues[self.cues != self.cue]).tolist()
        self._ticks, rows = world.answer_ticks.stop, len(self.task.cues) + 1
        # Of the others' sound in each cue's latest episode: its level from 0 to 1, and its pitch.
        self.levels = np.zeros((rows, min(_COLUMNS, self._ticks)))
        self.pitches = np.zeros(self.levels.shape, np.uint8)
        self.picks = np.full(rows, -1)  # the first answerer's latest
        self.right, self.answers = np.zeros(rows, int), np.zeros(rows, int)
        self.episode, self.judged = 1, False

    @property
    def cue(self) -> int:
        return int(self._world.cues[0])

    @property
    def progress(self) -> float:
        """From 0 at the start to 1 at the verdict."""
        return min(self._world.tick / self._ticks, 1)

    def add(self, frames: np.ndarray) -> None:
        """After each advance, with its (ticks, sources) frames."""
        world, cue = self._world, self.cue
        ticks = np.arange(world.tick - len(frames), world.tick)
        frames, ticks = frames[ticks < self._ticks], ticks[ticks < self._ticks]
        pitches, amplitudes = voices_of(world, 0, frames, frames["pitch_hz"])
        pitches[:, self.answering[:1]] = amplitudes[:, self.answering[:1]] = 0
        levels = 1 + 20 * np.log10(amplitudes.max(axis=1, initial=1e-9)) / _RANGE_DB
        columns = ticks * self.levels.shape[1] // self._ticks
        np.maximum.at(self.levels[cue], columns, levels)
        np.maximum.at(self.pitches[cue], columns, pitches.max(axis=1, initial=0))
        if world.tick >= self._ticks and not self.judged and len(self.answering):
            self.judged, picks = True, world.picks[0, self.answering]
            self.picks[cue] = picks[0]
            self.right[cue] += np.sum(picks == self.task.right_pick(cue))
            self.answers[cue] += len(picks)

    def ask_another(self) -> None:
        """Cues come in shuffled rounds, whatever their weights, so that each is soon seen."""
        self._coming = self._coming or self._rng.permutation(self.cues).tolist()
        self._world.reset(self._rng.integers(2**63), cue := self._coming.pop())
        self.levels[cue], self.pitches[cue], self.picks[cue] = 0, 0, -1
        self.episode, self.judged = self.episode + 1, False
