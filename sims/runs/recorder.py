"""Advancing a world, and writing its folder as it goes."""

import contextlib
import math
import time
import warnings
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...core.disk import DiskWatch
from ...core.errors import InputError
from ...core.files import replacing
from ...core.interrupts import deferred_stop
from ...envs import Needs, Scenario, World, load_scenario
from ...envs.checks.world import world_notes
from ...envs.config.saving import SCENARIO, save_scenario
from ...envs.results import Results
from ..folders import Result, TableFile, reserve, write_summary
from ..folders.resuming import Periodic, set_setting
from ..progress import progress_bar
from ..report import write_report
from ..report.labels import AUDACITY, RAVEN, write_labels
from ..soundtrack import Soundtrack, samples_in
from ..stopping import stoppable
from .checkpoints import CHECKPOINT, Checkpoint, save_checkpoint
from .dictionary import dictionary_files, write_dictionary_of_run
from .lineages import has_died_out
from .policies import Policy, driven_world
from .summary import summaries
from .tables import RunTables
from .voices import VoiceSamples

AUDIO = "audio.wav"
_DISK_NOTE = "it stopped early, since the disk is nearly full; make room to go on"
_SAVE_POND_S, _SAVE_OTHER_S = 5.0, 60.0  # the least time on the clock between two checkpoints
_ANIMAL_TICKS = 1_000_000  # between two writings, at least: each has a fixed cost


@dataclass(frozen=True)
class RunResult(Result):
    """A finished run."""

    scenario: Scenario


def recording_needs(scenario: Scenario, bare: bool = False) -> Needs:
    """What a `Recorder` reads."""
    traced = scenario.record.audio or (bool(scenario.living) and not bare)
    return Needs(True, scenario.record.tracks_hz, traced=int(traced))


def final_files(scenario: Scenario) -> list[str]:
    """Those that a run writes only as it ends, besides its summary and report."""
    labels = [RAVEN, AUDACITY] * (scenario.record.audio and scenario.record.calls)
    return ["measures.csv", *labels, *dictionary_files(scenario.task)]


class Recorder:
    """Writes a run's folder, whether or not someone watches. Making one writes nothing.

    `bare` leaves out the notes on settings, scenario.toml, report.html, the checkpoint and a pond's
    voices, as a sweep's cells do. `policy` is the one that drives the world.
    """

    def __init__(
        self, world: World, bare: bool = False, policy: Policy | None = None, resumed: bool = False
    ) -> None:
        self._notes = [] if bare else world_notes(world)
        for note in self._notes:
            warnings.warn(note, stacklevel=3)
        self._world, self._bare, self._policy = world, bare, policy
        self._soundtrack = Soundtrack(world, resumed) if world.scenario.record.audio else None
        self._voices: VoiceSamples | None = None
        self._adding: Future | None = None
        self._contents: dict[str, Any] | None = None
        # This compiles while Ctrl-C still leaves nothing behind. It also drops the founders' births
        # from the log, since tables begin with whoever is there.
        world.advance(0)

    def run(
        self,
        folder: Path,
        deadline: float = math.inf,
        progress: bool = False,
        endless: bool = False,
        saved: Checkpoint | None = None,
    ) -> RunResult:
        """Advance the world to its end, Ctrl-C or the deadline, and write it all.

        An `endless` run goes on past its end, for as long as any animal with a life is left.
        """
        world, ticks, began = self._world, self._world.scenario.ticks, time.monotonic()
        living, disk = bool(world.scenario.living), DiskWatch(folder)
        with stoppable() as work, deferred_stop() as stop:
            work.folder = folder
            every_s = _SAVE_POND_S if living else _SAVE_OTHER_S
            saving = Periodic(self._save, every_s, began if living else began + every_s)
            with self.writing(folder, saved), ThreadPoolExecutor(1) as writer:
                for _ in self._remix(progress) if saved else ():
                    if stop.is_set():
                        raise KeyboardInterrupt
                with progress_bar("Simulating", 1.0, progress) as report:
                    while not stop.is_set() and (now := time.monotonic()) < deadline:
                        if world.tick >= ticks and (not endless or has_died_out(world)):
                            break
                        if deadline < math.inf and disk.is_low():
                            self._notes.append(_DISK_NOTE)
                            warnings.warn(_DISK_NOTE, stacklevel=3)
                            break
                        saving.do_if_due()
                        self._advance(ticks - world.tick if world.tick < ticks else None, writer)
                        spent = (now - began) / (deadline - began)
                        report(spent if endless else max(spent, world.tick / ticks), _news(world))
                self._catch_up()
                if living or world.tick < ticks:
                    self._save()
            if world.tick > ticks:
                seconds = world.tick / world.ear.tick_hz
                set_setting(folder, "run", "seconds", seconds)
                world.scenario = load_scenario(world.scenario, {"run.seconds": seconds})
            result = self.finish()
            if not living and world.tick >= ticks:
                (folder / CHECKPOINT).unlink(missing_ok=True)
            of_length = "" if endless else f" of {world.scenario.run.seconds:,.10g}"
            work.reached = f"{result.summary['seconds']:,.10g}{of_length} s"
            return result

    @contextlib.contextmanager
    def writing(self, folder: Path, saved: Checkpoint | None = None) -> Iterator[None]:
        self.folder = folder
        if not (self._bare or (folder / SCENARIO).exists()):
            save_scenario(self._world.scenario, folder)
        kept_bytes = {name: length for name, (length, _) in saved.tables.items()} if saved else {}
        self._paths: list[Path] = []

        def opened(name: str, columns: Any) -> TableFile:
            self._paths.append(folder / name)
            return TableFile(folder / name, columns, kept_bytes.get(name))

        with contextlib.ExitStack() as files:
            self._tables = RunTables(self._world, opened, resumed=bool(kept_bytes))
            files.enter_context(contextlib.closing(self._tables))
            if saved:
                self._tables.measures.restore(saved.measures)
            if self._world.scenario.living and not self._bare:
                self._voices = VoiceSamples(self._world, saved.measures if saved else {})
            if self._soundtrack:
                if not saved:
                    reserve(folder, AUDIO)
                path = folder / AUDIO
                path = files.enter_context(replacing(path)) if saved else path
                files.enter_context(contextlib.closing(self._soundtrack.open(path)))
            yield

    def add(self, results: Results, tick: int) -> None:
        """What happened up to `tick`."""
        self._tables.add(results, tick)
        if self._voices:
            self._voices.add(results, tick)
        if self._soundtrack:
            self._soundtrack.add(results.trace[0])

    def sum_up(self) -> dict[str, Any]:
        """The summary's figures, once the tables are closed. The world is then free for reuse."""
        if self._contents is None:
            (self._contents,) = summaries(self._world, self._tables.measures, [self._world.seed])
        return self._contents

    def finish(self) -> RunResult:
        """What is written once the tables are whole."""
        contents = self.sum_up()
        for note in contents["notes"]:
            warnings.warn(note, stacklevel=4)
        contents["notes"] = self._notes + contents["notes"]
        if contents["complete"] and not self._bare:
            contents["metrics"] |= write_dictionary_of_run(self.folder, self._world, self._policy)
        summary = write_summary(self.folder, self._bare, **contents)
        if self._soundtrack and self._world.scenario.record.calls:
            reserve(self.folder, RAVEN, AUDACITY)
            write_labels(self.folder, self._world, contents["seconds"])
        if self._voices:
            self._voices.write(self.folder)
        if not self._bare:
            write_report(self.folder)
        return RunResult(self.folder, summary, self._world.scenario)

    def _advance(self, most: int | None, writer: ThreadPoolExecutor) -> None:
        """With threads to spare, some ticks' results are written while the next are simulated."""
        world, ticks = self._world, self._world.buffered_ticks
        if not (self._soundtrack or world.ecology):  # those are costly enough by the tick
            ticks *= max(_ANIMAL_TICKS // (ticks * max(world.sources.size, 4)), 1)
        results = world.advance(min(ticks, most or ticks))
        self._catch_up()
        if world.threads > 1:
            self._adding = writer.submit(self.add, results, world.tick)
        else:
            self.add(results, world.tick)

    def _catch_up(self) -> None:
        if self._adding:
            self._adding.result()

    def _save(self) -> None:
        if self._bare:
            return
        self._catch_up()
        tables = self._tables
        kept = tables.measures.state() | (self._voices.state() if self._voices else {})
        save_checkpoint(self.folder, self._world, kept, self._paths)

    def _remix(self, progress: bool) -> Iterator[None]:
        """A checkpoint holds no sound in flight, so world 0 is run and mixed again up to now.

        The sound that was written stays. The new mix only fills in what a kill lost.
        """
        if not self._soundtrack:
            return
        world = self._world
        alone = load_scenario(world.scenario, {"run.worlds": 1})
        again = driven_world(alone, Needs(traced=1), self._policy, world.threads)
        with (
            progress_bar("Mixing what went before", world.tick, progress) as report,
            samples_in(self.folder / AUDIO) as earlier,
        ):
            whole = True
            while left := world.tick - again.tick:
                frames = again.advance(min(again.buffered_ticks, left)).trace[0]
                whole &= self._soundtrack.add(frames, earlier)
                report(again.tick)
                yield
        same_places = np.array_equal(again.positions_m[0], world.positions_m[0])
        if not (whole or (same_places and np.array_equal(again.tallies[0], world.tallies[0]))):
            raise InputError(
                f"{self.folder / AUDIO} is cut short, and can't be mixed again since the run takes "
                "another course here; put it back, or resume with the tungara and the kind of "
                "processor that began it"
            )
        reserve(self.folder, AUDIO)  # only now is it sure to be replaced


def _news(world: World) -> str:
    """For the progress bar."""
    who = world.ecology.individuals if world.ecology else None
    if who is None or not (alive := who["alive"]).any():
        return ""
    return f"{alive.sum():,} alive, generation {who['generation'][alive].mean():.0f}"
