"""The tables of a run, written as it goes."""

import contextlib
from collections.abc import Callable
from typing import Any

import numpy as np

from ...agents.animal import TALLIES
from ...agents.body.voice import tone_hz
from ...agents.traits import Distribution
from ...audio.levels import to_db
from ...envs.ecology.state import BORN
from ...envs.engine.events import CALL, CATCH, CHALLENGE, CHOICE, EVENT, TOLERANCE, TONE_CALL
from ...envs.results import Results
from ...envs.world import World
from ..measures.recording import RunMeasures
from .lineages import LifeTables, Owners, everyone, has_life, heritable, life_score
from .rows import Rows

_WHO: dict[str, int | None] = {"world": None, "animal": None, "group": None}
_CALL = {"start_s": 4, "end_s": 4, "x_m": 3, "y_m": 3, "level_db": 2, "repeats": 0}
_USUAL_TRAITS = ("size", "pitch", "tempo", "level_db", "period_s", "activation_hz")


class RunTables:
    """Rows are written as events come, and each animal's tallies when it dies or the run ends.

    `opener` makes a table from its file's name and its columns. The worlds may be those of several
    `runs`, as in `RunMeasures`.
    """

    def __init__(
        self, world: World, opener: Callable[[str, Any], Rows], runs: int = 1, resumed: bool = False
    ) -> None:
        self._world, self._opener, self._files = world, opener, contextlib.ExitStack()
        scenario, record = world.scenario, world.scenario.record
        names = np.array([*world.cohorts, ""], object)
        self._groups = names[[*world.sources["group"][0], -1]]  # -1 is nobody
        self._owners, self._has_life, self._tick = Owners(world), has_life(world), world.tick
        self.measures = RunMeasures(world, runs)
        self._animals = self._open("animals", True, _WHO | dict.fromkeys(_listed_traits(world), 6))
        self._tallies = self._open("tallies", True, _WHO | dict.fromkeys(["score", *TALLIES], 6))
        self._life = LifeTables(world, self._open, self._groups)
        if not resumed:
            self._write_animals(everyone(world))
            if world.ecology:
                self._life.add_census(world.ecology.census())
        seekers = [g for name, g in scenario.animals.items() if scenario.reached_by(name)]
        track = {"world": None, "time_s": 4, "animal": None, "x_m": 3, "y_m": 3, "heading_deg": 1}
        species = self.measures.species
        self._species = np.array([species.get(name, "") for name in self._groups], object)
        mixed = {"species": None} if len(species) > 1 and any(species.values()) else {}
        self._pitches = np.array([getattr(sound, "pitch", np.nan) for sound in world.sounds])
        varied = {"pitch": 4} if any("pitch" in c.effects for c in world.cohorts.values()) else {}
        self._calls = self._open(
            "calls", record.calls, _WHO | _CALL | {"pitch_hz": 1} | mixed | varied
        )
        self._playbacks = self._open(
            "playbacks",
            record.calls and scenario.speakers,
            {"world": None, "speaker": None} | _CALL,
        )
        self._tracks = self._open("tracks", record.tracks_hz, track)
        self._choices = self._open(
            "choices",
            any(not group.predator for group in seekers),
            _WHO | {"choice": None, "choice_group": None, "time_s": 4, "latency_s": 4},
        )
        self._catches = self._open(
            "catches",
            any(group.predator for group in seekers),
            _WHO | {"prey": None, "prey_group": None, "time_s": 4, "latency_s": 4},
        )
        self._judgements = self._open(
            "judgements",
            any("judges" in cohort.effects for cohort in world.cohorts.values()),
            _WHO | {"caller": None, "caller_group": None, "time_s": 4, "challenged": 0},
        )

    def add(self, results: Results, tick: int) -> None:
        """What happened up to `tick`. The world may be running on meanwhile."""
        events = results.events, results.event_worlds, results.event_numbers
        self._owners.take_in(results)
        self._tick = tick
        if len(results.lives) and self._world.scenario.record.lineages:
            born = results.lives["fate"] == BORN
            self._write_animals(results.lives[born])
            self._write_tallies(results.lives[~born])
            self._life.add_lives(results.lives[~born])
        self._life.add_census(results.census)
        self._write_calls(*events)
        self.measures.add_choices(*events)
        self.measures.timing.reach(tick / self._world.ear.tick_hz)
        self._write_meetings(self._choices, "choice", [CHOICE], *events)
        self._write_meetings(self._catches, "prey", [CATCH], *events)
        self._write_meetings(self._judgements, "caller", [CHALLENGE, TOLERANCE], *events)
        if self._tracks:
            frames = results.tracks[:, :, : self._world.n_animals].transpose(1, 0, 2)
            present = ~np.isnan(frames["heading"])
            taken, worlds, numbers = np.nonzero(present)
            self._tracks.add(
                world=worlds,
                time_s=results.track_ticks[taken] / self._world.ear.tick_hz,
                animal=self._owners.ids(worlds, numbers, results.track_ticks[taken]),
                x_m=frames["x_m"][present],
                y_m=frames["y_m"][present],
                heading_deg=np.degrees(frames["heading"][present]),
            )

    def close(self) -> None:
        with self._files:
            if self._world.tick != self._tick:  # it failed part-way, so the rows would not add up
                return
            self._write_unfinished_tones()
            self._write_undecided(last := everyone(self._world))
            self._write_tallies(last)
            self._life.add_lives(last[last["individual"]["alive"]])
            self._write_measures()

    def _open(self, name: str, wanted: Any, columns: Any) -> Rows | None:
        if not wanted:
            return None
        return self._files.enter_context(contextlib.closing(self._opener(f"{name}.csv", columns)))

    def _who(self, worlds: np.ndarray, numbers: np.ndarray, ticks: Any) -> dict[str, np.ndarray]:
        ids = self._owners.ids(worlds, numbers, ticks)
        return {"world": worlds, "animal": ids, "group": self._groups[numbers]}

    def _individuals(self, lives: np.ndarray) -> dict[str, np.ndarray]:
        ids, groups = lives["individual"]["id"], self._groups[lives["number"]]
        return {"world": lives["world"], "animal": ids, "group": groups}

    def _write_animals(self, lives: np.ndarray) -> None:
        assert self._animals
        traits = {name: lives["traits"][name] for name in self._animals.columns if name not in _WHO}
        cohorts = self._world.cohorts.values()
        groups = self._world.animals["group"][0, lives["number"]]
        for name in traits.keys() & {name for cohort in cohorts for name in cohort.own_traits}:
            has = np.array([name in cohort.own_traits for cohort in cohorts])[groups]
            traits[name] = np.where(has, traits[name], np.nan)  # another behaviour's is left empty
        self._animals.add(**self._individuals(lives), **traits)

    def _write_tallies(self, lives: np.ndarray) -> None:
        assert self._tallies
        tallies = {name: lives["tallies"][name] for name in TALLIES}
        scores = own = life_score(self._world, tallies)
        if not (mortal := self._has_life[lives["number"]]).all():
            scores = np.where(mortal, own, self._world.scores[lives["world"], lives["number"]])
        self._tallies.add(**self._individuals(lives), score=scores, **tallies)

    def _write_measures(self) -> None:
        measures = self.measures.finish()
        worlds, numbers = np.nonzero(np.broadcast_to(~self._has_life, self._world.animals.shape))
        if table := self._open("measures", True, _WHO | dict.fromkeys(measures, 6)):
            values = {name: each[worlds, numbers] for name, each in measures.items()}
            table.add(**self._who(worlds, numbers, self._world.tick), **values)

    def _cut_short(self, numbers: np.ndarray, start_s: np.ndarray, end_s: np.ndarray) -> np.ndarray:
        """The ends of some plays, since a speaker falls silent when it is taken out."""
        world = self._world
        for change in (each for each in world.interventions if each.present is False):
            time_s = world.tick_of(change) / world.ear.tick_hz
            who = self._groups[numbers] if isinstance(change.who, str) else numbers
            is_cut = (who == change.who) & (start_s < time_s)
            end_s = np.where(is_cut, np.minimum(end_s, time_s), end_s)
        return end_s

    def _write_calls(self, events: np.ndarray, worlds: np.ndarray, numbers: np.ndarray) -> None:
        world, tick_hz = self._world, self._world.ear.tick_hz
        sounded = (events["kind"] == CALL) | (events["kind"] == TONE_CALL)
        of_animals = numbers < world.n_animals
        for table, rows in (self._calls, of_animals), (self._playbacks, ~of_animals):
            if not len(kept := np.flatnonzero(sounded & rows)):
                continue
            calls, who = events.take(kept), (worlds[kept], numbers[kept])
            tone = calls["kind"] == TONE_CALL
            duration_s, repeats = np.zeros(len(calls)), np.full(len(calls), -1)
            sounds, played = world.sound_table, calls["other"][~tone]
            duration_s[~tone] = sounds["duration_s"][played]
            pitch = np.full(len(calls), np.nan)
            if rows is of_animals:
                pitch[~tone] = self._pitches[played]
            repeats[~tone] = sounds["repeats"][played]
            exact = {
                "start_s": np.where(tone, calls["since_tick"], calls["tick"]) / tick_hz,
                "end_s": np.where(tone, calls["tick"], calls["since_tick"]) / tick_hz
                + duration_s / calls["tempo"],
                "x_m": calls["x_m"],
                "y_m": calls["y_m"],
            }
            if rows is not of_animals:
                exact["end_s"] = self._cut_short(who[1], exact["start_s"], exact["end_s"])
            # Rounded as in the file, so that measuring the file gives the same figures.
            placed = {name: exact[name].astype(float).round(_CALL[name]) for name in exact}
            if rows is of_animals:
                lasting = ~self._has_life[who[1]]
                timed = {name: values[lasting] for name, values in placed.items()}
                self.measures.add(who[0][lasting], who[1][lasting], timed)
            if table:
                table.add(
                    **self._who(*who, calls["tick"]),
                    **placed,
                    speaker=self._groups[who[1]],
                    species=self._species[who[1]],
                    level_db=to_db(calls["power"]),
                    repeats=np.where(repeats < 0, np.nan, repeats),
                    pitch=pitch,
                    pitch_hz=np.where(tone, tone_hz(calls["tone_step"]), np.nan),
                )

    def _write_meetings(
        self,
        table: Rows | None,
        column: str,
        kinds: list[int],
        events: np.ndarray,
        worlds: np.ndarray,
        numbers: np.ndarray,
    ) -> None:
        if table and (rows := np.isin(events["kind"], kinds)).any():
            met, other, tick_hz = events[rows], events["other"][rows], self._world.ear.tick_hz
            ids = self._owners.ids(worlds[rows], np.maximum(other, 0), met["tick"])
            named = np.where(
                (other >= 0) & (other < self._world.n_animals), ids, self._groups[other]
            )
            table.add(
                **self._who(worlds[rows], numbers[rows], met["tick"]),
                **{column: named, f"{column}_group": self._groups[other]},
                time_s=met["tick"] / tick_hz,
                latency_s=(met["tick"] - met["since_tick"]) / tick_hz,
                challenged=met["kind"] == CHALLENGE,
            )

    def _write_unfinished_tones(self) -> None:
        """A free voice's call is logged when it ends, so those under way end here."""
        world, animals = self._world, self._world.animals
        who = np.nonzero(animals["voice"]["calling"] & (animals["voice"]["sound"] < 0))
        voices, events = animals["voice"][who], np.zeros(len(who[0]), EVENT)
        events["kind"], events["tick"] = TONE_CALL, world.tick
        events["since_tick"], events["tempo"] = voices["began_tick"], 1
        events["x_m"], events["y_m"] = world.positions_m[who].T
        events["power"] = voices["power_sum"] / (world.tick - voices["began_tick"])
        events["tone_step"] = voices["step_sum"] / (world.tick - voices["began_tick"])
        self._write_calls(events, *who)

    def _write_undecided(self, last: np.ndarray) -> None:
        if self._choices:
            world = self._world
            groups = world.groups[world.animals["group"][0, last["number"]]]
            undecided = groups["seeks"] & ~groups["predator"] & (last["tallies"]["choices"] == 0)
            blank = {"choice": "", "choice_group": "", "time_s": np.nan, "latency_s": np.nan}
            self._choices.add(**self._individuals(last[undecided]), **blank)


def _listed_traits(world: World) -> list[str]:
    varied = [
        name
        for group in world.scenario.animals.values()
        for name, trait, _ in group.traits()
        if isinstance(trait, Distribution)
    ]
    return ["x_m", "y_m", "heading_deg", *_USUAL_TRAITS, *varied, *heritable(world)]
