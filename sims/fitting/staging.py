"""The world in which a table's segments are played again, by the tick, in batches."""

import math
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...agents.animal import ABSENT
from ...agents.body.voice import NEVER
from ...agents.genome import Phenotypes
from ...audio.calls import MAX_CALL_S
from ...core.errors import InputError
from ...core.settings import validate
from ...envs import Needs, Scenario, World
from ...envs.build.genomes import put_phenotypes
from ...envs.config.schema import FOR_EVER_S
from ...envs.engine.events import CALL
from .patterns import SINCE_NEAR, Describer
from .segments import Observed, Onsets

LEVEL_DB, THRESHOLD_DB = 80.0, 20.0
_STEPS_AN_INTERVAL = 56, 120, 600  # at least; for a small table; at most
_SMALL_TICKS = 40_000  # animal ticks
_PITCHES_HZ = (800, 1200, 530, 1800)  # of each group's stand-in call
_FADING = [[0, 1], [0.5, 0.5], [1, 0.1]]  # so that a later call can be heard over its end
_FINER, _DRIFT, _FASTEST_HZ = 8, 0.002, 10_000  # for the scenario that is written
_SLOTS = 768  # in one batch of worlds, which then stays in the cache
_REPLAY_TICKS, _REPLAY_LEAD = 1792, 256
Table = dict[str, Any]


class Plays(NamedTuple):
    """Segments to play, each from its start."""

    segments: np.ndarray
    until_s: np.ndarray
    sets: np.ndarray  # those of one set stand for one table of calls


class Stage:
    """What all models of one table share: the tick, the place, and a stand-in voice and ears."""

    def __init__(self, observed: Observed, threads: int | None) -> None:
        self.segments = segments = observed.segments
        self.names, self.threads = _scenario_names(observed.names), threads
        self.tick_hz = _tick_hz(observed)
        self._grain_s = max(observed.grain_s, 1 / self.tick_hz)
        self._exact = real = observed.onsets
        time_s = self._blurred(real.time_s, np.random.default_rng(0), observed.grain_s)
        time_s = time_s.clip(0, segments.length_s[real.play])
        real = Onsets.sorted(real.play, real.slot, time_s, real.segments)
        self.observed = observed._replace(onsets=real)
        self.describer = Describer(self.observed)
        self.calls_s = np.nan_to_num(observed.calls_s).clip(3 / self.tick_hz, MAX_CALL_S)
        self.warm_s = max(6 * observed.interval_s, segments.gap_s / 3)
        self.size_m = math.ceil(2 * abs(segments.places).max() + 4)
        if self.size_m > 10_000:
            raise InputError(
                f"animals of one recording are {self.size_m:,} m apart; check x_m and y_m"
            )
        # As loud at the edge of a wide chorus as it is 20 m away in a small one.
        self.level_db = round(LEVEL_DB + 20 * math.log10(max(self.size_m / 20, 1)))
        self._casts = segments.filled.sum(axis=1)

    def scenario(self, minds: Sequence[Table]) -> Table:
        """A typical segment's cast, with each group's own settings and fine clocks."""
        segments, typical, casts = self.segments, self.segments.typical, []
        for group in range(len(self.names)):
            own = (segments.groups == group) & segments.filled[typical]
            places = self._places(segments.places[typical, own])
            casts.append({"positions_m": places.round(2).tolist()})
        return self._table(casts, minds, fine=True)

    def _table(self, casts: Sequence[Table], minds: Sequence[Table], fine: bool) -> Table:
        """A mind that listens has the key "attention".

        With `fine`, the tick is finer than the animals' clocks, and those drift apart. Otherwise
        all calls fall on one coarse grid, which would show in every histogram of a run.
        """
        finer, animals = min(_FINER, int(_FASTEST_HZ / self.tick_hz)) if fine else 1, {}
        drifting = {"mean": self.tick_hz, "sd": rounded(_DRIFT * self.tick_hz)}
        clock = {"activation_hz": drifting if finer > 1 else self.tick_hz}
        for group, (name, mind) in enumerate(zip(self.names, minds, strict=True)):
            animals[name] = {"behaviour": None} | casts[group] | clock | self._body(group) | mind
            if "attention" in mind:
                background_s = rounded(np.clip(2 * self.observed.interval_s, 0.01, 1000))
                attention = {"background_s": background_s, "bridge_s": 0, "fade_db": 30}
                animals[name]["attention"] = attention | mind["attention"]
        world = {"size_m": [self.size_m] * 2, "tick_hz": finer * self.tick_hz}
        world["motor_hz"] = float(np.clip(self.tick_hz / 8, 1, 25))
        return {"world": world, "animals": animals}

    def plays(self, rng: np.random.Generator, sets: int, most_ticks: float = math.inf) -> Plays:
        """For each set, every segment; or, if that would take more animal ticks, their beginnings.

        Segments differ more than the parts of one do. So they are cut short before any, at
        random, are left out.
        """
        length_s, share = self.segments.length_s, min(most_ticks / self.costs.sum(), 1)
        whole_s = length_s + self.warm_s
        until_s = np.minimum(np.maximum(share * whole_s - self.warm_s, 3 * self.warm_s), length_s)
        order = rng.permuted(np.tile(np.arange(len(length_s)), (sets, 1)), axis=1)
        costs = (self.costs * (until_s + self.warm_s) / whole_s)[order]
        kept = np.cumsum(costs, axis=1) - costs / 2 <= most_ticks
        kept[:, 0] = True
        return Plays(order[kept], until_s[order[kept]], np.nonzero(kept)[0])

    @property
    def whole(self) -> Plays:
        """The table itself."""
        every = np.arange(len(self.segments.length_s))
        return Plays(every, self.segments.length_s, 0 * every)

    @property
    def costs(self) -> np.ndarray:
        """Each segment's animal ticks."""
        return (self.segments.length_s + self.warm_s) * self.tick_hz * self._casts

    def exposure_s(self, plays: Plays) -> np.ndarray:
        """(sets, groups)."""
        each = self.segments.exposure_s(0, plays.until_s, plays.segments)
        return np.transpose([np.bincount(plays.sets, column) for column in each.T])

    def world(self, minds: Sequence[Table], fine: bool = False) -> World:
        """A batch in which each world has room for any segment's cast."""
        cast = {"layout": "grid", "spacing_m": 0.1}
        casts = [cast | {"count": count} for count in np.bincount(self.segments.groups).tolist()]
        minds = [mind | {"window_s": FOR_EVER_S - 1, "attention": {}} for mind in minds]
        table = self._table(casts, minds, fine)
        table["run"] = {"worlds": (worlds := max(_SLOTS // len(self.segments.groups), 8))}
        room = np.bincount(self.segments.groups) * worlds
        needs = Needs(events=True, genomes=dict(zip(self.names, room.tolist(), strict=True)))
        return World(validate(Scenario, table, "the model"), needs, threads=self.threads)

    def play(
        self,
        world: World,
        plays: Plays,
        phenotypes: Sequence[Phenotypes],
        lineups: np.ndarray,
        rng: np.random.Generator,
    ) -> Onsets:
        """`lineups` is (plays, slots): the row of its group's phenotypes that each caller has."""
        segments, seeds, found = self.segments, rng.integers(2**63, size=len(lineups)), []
        tick_hz = world.scenario.world.tick_hz
        for batch in _batches(np.argsort(plays.until_s, kind="stable"), world.n_worlds):
            for group, (name, own) in enumerate(zip(self.names, phenotypes, strict=True)):
                lineup = lineups[batch][:, segments.groups == group]
                rows, genomes = np.unique(lineup, return_inverse=True)
                given = {trait: values[rows] for trait, values in own.traits.items()}
                put_phenotypes(world, name, Phenotypes(own.nets[rows], given, []))
                genomes = world.genomes[name].start + genomes.reshape(lineup.shape)
                world.sources["genome"][: len(batch), world.cohorts[name].numbers] = genomes
            which = plays.segments[batch]
            self._set_out(world, which, seeds[batch])
            traits, opens = world.animals["traits"][: len(batch)], segments.open_s[which]
            traits["start_s"] = np.where(opens > 0, opens + self.warm_s, 0)
            traits["window_s"] = segments.close_s[which] + self.warm_s - traits["start_s"]
            stops = np.ceil((plays.until_s[batch] + self.warm_s) * tick_hz)
            while (left := int(stops.max()) - world.tick) > 0:
                world.halt(np.flatnonzero(stops <= world.tick))
                heard = world.advance(min(left, world.buffered_ticks))
                calls = heard.events["kind"] == CALL
                ticks, worlds = heard.events["tick"][calls], heard.event_worlds[calls]
                found.append((batch[worlds], heard.event_numbers[calls], ticks))
        play, slot, ticks = map(np.concatenate, zip(*found, strict=True))
        time_s = self._blurred(ticks / tick_hz - self.warm_s, rng, 1 / tick_hz)
        which = plays.segments[play]
        kept = time_s < np.minimum(plays.until_s[play], segments.close_s[which, slot])
        kept &= time_s >= segments.open_s[which, slot]
        return Onsets.sorted(play[kept], slot[kept], time_s[kept], plays.segments)

    def replay(self, senses: Sequence[str]) -> list[np.ndarray]:
        """What each caller sensed of the real calls: (slots, ticks, senses) for each segment."""
        brain = {
            "hidden": 0,
            "context": 0,
            "hears_bands": False,
            "senses": senses,
            "actions": ["call"],
        }
        world = self.world([{"behaviour": "net", "brain": brain}] * len(self.names))
        real, slots = self._exact, len(self.segments.groups)
        lengths = np.ceil(self.segments.length_s * self.tick_hz).astype(int) + 1
        sensed = [np.zeros((slots, length, len(senses)), np.float32) for length in lengths]
        parts = np.array(
            [(k, at) for k, n in enumerate(lengths) for at in range(0, n, _REPLAY_TICKS)]
        )
        ticks = np.rint(real.time_s * self.tick_hz).astype(int)
        rows = np.searchsorted(real.play, np.arange(len(lengths) + 1))
        for batch in _batches(parts, world.n_worlds):
            span = _REPLAY_LEAD + min(lengths[batch[:, 0]].max(), _REPLAY_TICKS)
            due = np.zeros((span, *world.animals.shape), bool)
            for index, (segment, first) in enumerate(batch):
                own = slice(*rows[segment : segment + 2])
                at = ticks[own] - first + _REPLAY_LEAD
                due[at[inside := (at >= 0) & (at < span)], index, real.slot[own][inside]] = True
            self._set_out(world, batch[:, 0], np.arange(len(batch)))
            tape = np.zeros((len(batch), slots, span, len(senses)), np.float32)
            voices, values = world.animals["voice"], world.animals["senses"][: len(batch)]
            for tick in range(span):
                voices["next_tick"] = np.where(due[tick], tick, NEVER)
                world.advance(1)
                for column, name in enumerate(senses):
                    tape[:, :, tick, column] = values[name]
            for taped, (segment, first) in zip(tape[:, :, _REPLAY_LEAD:], batch, strict=True):
                place = sensed[segment][:, first : first + _REPLAY_TICKS]
                place[:] = taped[:, : place.shape[1]]
        return sensed

    def _blurred(self, time_s: np.ndarray, rng: np.random.Generator, grain_s: float) -> np.ndarray:
        """Real and simulated times are made equally coarse, and then spread over their step.

        So no bin's edge matters. `grain_s` is how coarse they already are.
        """
        steps = time_s / self._grain_s
        steps = steps if grain_s == self._grain_s else np.round(steps)
        return (steps + rng.uniform(-0.5, 0.5, len(steps))) * self._grain_s

    def _set_out(self, world: World, segments: np.ndarray, seeds: np.ndarray) -> None:
        used = slice(len(segments))
        world.reset(np.resize(seeds, world.n_worlds))
        for slot, places in enumerate(self.segments.places[segments].T):
            world.place(slot, self._places(places), used)
        world.animals["status"][used][~self.segments.filled[segments]] = ABSENT
        world.halt(np.arange(len(segments), world.n_worlds))

    def _places(self, places: np.ndarray) -> np.ndarray:
        return np.c_[places.real, places.imag] + self.size_m / 2

    def _body(self, group: int) -> Table:
        """A table says nothing of the sound, so it is a plain note of the usual length."""
        note: Table = {"duration_s": rounded(self.calls_s[group]), "pitch_hz": _PITCHES_HZ[group]}
        note |= {"harmonics": [1, 0.4, 0.2], "envelope": _FADING}
        return {
            "level_db": self.level_db,
            "reflexes": [],
            "body": {"gait": "still"},
            "ears": {"threshold_db": THRESHOLD_DB},
            "call": {"notes": {"note": note}},
        }


def rounded(value: float) -> float:
    return float(f"{value:.4g}")


def _batches(jobs: np.ndarray, size: int) -> Iterator[np.ndarray]:
    return (jobs[first : first + size] for first in range(0, len(jobs), size))


def _tick_hz(observed: Observed) -> float:
    """As slow as will follow the callers' rhythm, their calls, and their quickest answers.

    A small table can afford a finer one.
    """
    real, usual_s = observed.onsets, observed.intervals_s.min()
    lags_s = Describer(observed).contexts(real, np.full(len(real.play), -1), 1)[0][SINCE_NEAR]
    lags_s = np.sort(lags_s[~np.isnan(lags_s)])
    quarter = len(lags_s) // 4
    sharp_s = (lags_s[quarter:] - lags_s[: len(lags_s) - quarter]).min() if quarter else usual_s
    step_s = np.nanmin([max(sharp_s, observed.grain_s), *observed.calls_s / 3])
    least, fine, most = _STEPS_AN_INTERVAL
    spare_hz = _SMALL_TICKS / observed.segments.exposure_s().sum()
    least_hz = np.clip(spare_hz, least / observed.interval_s, fine / observed.interval_s)
    hz = np.clip(1 / max(step_s, 1e-9), least_hz, most / usual_s)
    rates = np.outer(10 ** np.arange(5), [1, 1.25, 1.6, 2, 2.5, 3.2, 4, 5, 6.4, 8]).ravel()
    return float(rates[np.searchsorted(rates, min(hz, _FASTEST_HZ))])


def _scenario_names(names: Sequence[str]) -> list[str]:
    """The table's names for its groups, as far as a scenario allows them."""
    found: list[str] = []
    for name in names:
        name = re.sub(r"[^\w-]+", "_", str(name))[:56]
        name = name if re.match(r"[^\W\d]", name) else f"group_{name}"
        found.append(f"{name}_{len(found) + 1}" if name in found else name)
    return found
