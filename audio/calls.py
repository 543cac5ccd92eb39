"""A species' call, as the `[call]` table of its file describes it."""

from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from ..core.settings import Settings

MAX_CALL_S = 60.0
MAX_REPEATS = 1000
MAX_TAKES = 16
SHORTEST_RAMP_S = 0.0002  # anything steeper is a click

_Hertz = Annotated[float, Field(ge=10, le=200_000)]
_Share = Annotated[float, Field(ge=0, le=1)]
_Weight = Annotated[float, Field(ge=0, le=1e9)]
_Ramp = Annotated[float, Field(ge=SHORTEST_RAMP_S, le=MAX_CALL_S)]
_PitchPoints = Annotated[tuple[tuple[_Share, _Hertz], ...], Field(min_length=2, max_length=1000)]
_Weights = Annotated[tuple[_Weight, ...], Field(min_length=1, max_length=65)]
_Decibels = Annotated[float, Field(ge=-200, le=200)]
_Spectrum = Annotated[tuple[tuple[_Hertz, _Decibels], ...], Field(min_length=2, max_length=1000)]
_Time = Annotated[float, Field(ge=0, le=86_400)]
_Spans = Annotated[tuple[tuple[_Time, _Time], ...], Field(min_length=1, max_length=MAX_TAKES)]


class Note(Settings):
    """One sound within a call."""

    duration_s: float = Field(ge=0.0005, le=MAX_CALL_S)
    """How long the note lasts."""
    pitch_hz: _Hertz | _PitchPoints
    """The fundamental at the start. Or a whole curve, as points [share of the duration, Hz]."""
    end_hz: _Hertz | None = None
    """The fundamental at the end of a sweep. Without it the pitch is steady."""
    sweep: Literal["exponential", "linear"] = "exponential"
    """How pitch moves to `end_hz`, or between points: by equal ratios, or by equal steps."""
    time_constant_s: float | None = Field(None, ge=0.0001, le=MAX_CALL_S)
    """With this, pitch decays toward `end_hz`, closing 63% of what is left in each such time."""
    random_pitch_s: float | None = Field(None, ge=0.001, le=MAX_CALL_S)
    """With this, pitch jumps so often to a random point of its sweep: a noise with the note's
    envelope. Each `pitch` of voice has jumps of its own."""
    harmonics: tuple[_Weight, ...] = Field((1.0,), min_length=1, max_length=64)
    """The relative amplitudes of the fundamental, the second harmonic, and so on."""
    harmonics_sd_db: float = Field(0.0, ge=0, le=40)
    """How much each harmonic's level differs between voices of different `pitch`."""
    noise: _Share | None = None
    """The share of its power that is noise and not harmonics."""
    noise_spectrum: _Spectrum | None = None
    """That noise's shape, as points [Hz, relative dB]. It has no sound beyond the two ends."""
    attack_s: _Ramp = 0.005
    """How long the note takes to rise from silence."""
    decay_s: _Ramp = 0.005
    """How long it takes to fall back to silence."""
    envelope: tuple[tuple[_Share, _Weight], ...] = Field((), max_length=1000)
    """Points [share of the duration, relative amplitude], which multiply the attack and decay."""
    pulse_hz: float | None = Field(None, ge=0.1, le=2000)
    """Pulses a second. Without it the note is unbroken."""
    pulse_duty: float = Field(0.5, ge=0.01, le=1)
    """The share of each pulse period that the pulse fills."""
    pulse_attack: _Share = 0.25
    """The share of each pulse that it spends rising."""
    pulse_decay: _Share = 0.25
    """The share of each pulse that it spends falling."""
    pulse_depth: _Share = 1.0
    """How far the amplitude drops between pulses: 1 is to silence."""
    pulse_sweep: float | None = Field(None, ge=-4, le=4)
    """The octaves by which pitch rises through each pulse, about the note's own."""
    pulse_speedup: float | None = Field(None, ge=0.1, le=10)
    """The pulse rate at the note's end over that at its start. `pulse_hz` is then the mean."""
    gap_s: float = Field(0.0, ge=0, le=MAX_CALL_S)
    """The silence before each sounding of this note, unless it opens the call."""
    level_db: float = Field(0.0, ge=-80, le=40)
    """The note's level, relative to the caller's stated level."""
    repeats: Annotated[int, Field(ge=0, le=MAX_REPEATS)] | _Weights = 1
    """How many times the note sounds. Or weights for 0, 1, 2... times, drawn for each call."""

    @field_validator("pitch_hz", "envelope", "noise_spectrum")
    @classmethod
    def _check_order(cls, points: float | tuple) -> float | tuple:
        if isinstance(points, tuple) and any(a[0] >= b[0] for a, b in pairwise(points)):
            raise ValueError("each point's first number must be larger than the last point's")
        return points

    @field_validator("harmonics", "envelope", "repeats")
    @classmethod
    def _check_not_all_zero(cls, values: int | tuple) -> int | tuple:
        if isinstance(values, tuple) and values:
            sizes = [value[1] if isinstance(value, tuple) else value for value in values]
            if max(sizes) < 1e-9:
                raise ValueError("these are all 0; make at least one larger")
        return values

    @model_validator(mode="after")
    def _check_companions(self) -> Self:
        if self.end_hz is not None and isinstance(self.pitch_hz, tuple):
            raise ValueError("'pitch_hz' is a whole curve here; remove 'end_hz'")
        if self.time_constant_s is not None and (self.end_hz is None or self.sweep == "linear"):
            raise ValueError("'time_constant_s' needs 'end_hz' and an exponential sweep")
        if self.random_pitch_s and self.end_hz is None and not isinstance(self.pitch_hz, tuple):
            raise ValueError("'random_pitch_s' needs a sweep to draw from; give 'end_hz'")
        if self.noise and not self.noise_spectrum:
            raise ValueError("'noise' needs 'noise_spectrum', such as [[1000, 0], [3000, -10]]")
        for part in "duty", "attack", "decay", "depth", "sweep", "speedup":
            name = f"pulse_{part}"
            if self.pulse_hz is None and getattr(self, name) != Note.model_fields[name].default:
                raise ValueError(f"'{name}' needs 'pulse_hz'")
        return self


class Call(Settings):
    """A call: notes, one after another, or real calls from a sound file."""

    notes: dict[str, Note] = Field(default_factory=dict, max_length=64)
    """The notes by name, in the order in which they sound: `[call.notes.whine]`."""
    file: str | None = Field(None, min_length=1)
    """A sound file of real calls, in place of notes. `tungara voice` makes one."""
    spans_s: _Spans | None = None
    """[start, end] of each call in that file. One is drawn for each call."""
    band_hz: tuple[_Hertz, _Hertz] | None = None
    """Where its sound lies. A world that doesn't state its own range widens to take this in."""

    @field_validator("spans_s")
    @classmethod
    def _check_spans(cls, spans_s: _Spans | None) -> _Spans | None:
        for start_s, end_s in spans_s or ():
            if not 0.001 <= end_s - start_s <= MAX_CALL_S:
                raise ValueError(
                    f"[{start_s:g}, {end_s:g}] should be a start and an end, from 0.001 to "
                    f"{MAX_CALL_S:g} s apart"
                )
        return spans_s

    @model_validator(mode="before")
    @classmethod
    def _check_kind(cls, table: Any) -> Any:
        if isinstance(table, dict) and table.get("file") and table.get("notes"):
            raise ValueError(
                "real calls from a file have no notes; change their pitch or tempo instead, or "
                "make a species of notes with `tungara voice --kind notes`"
            )
        return table

    @model_validator(mode="after")
    def _check_variants(self) -> Self:
        if self.band_hz and self.band_hz[0] >= self.band_hz[1]:
            raise ValueError("the frequencies in band_hz should rise")
        if bool(self.file) != bool(self.spans_s):
            raise ValueError("'file' and 'spans_s' go together: [[start, end]] for each call in it")
        if self.file:
            return self
        if not self.notes:
            raise ValueError("give it at least one of 'notes', or a 'file' of real calls")
        if len(self._drawn()) > 1:
            names = " and ".join(f"'{name}'" for name in self._drawn())
            raise ValueError(f"{names} each have a list of repeats; only one note may")
        counts = [repeats for repeats, _ in self.variants()]
        if not self.sequence(counts[0]):
            raise ValueError("with 0 repeats the call has no notes; give that a weight of 0")
        if (longest_s := self.duration_s(counts[-1])) > MAX_CALL_S:
            raise ValueError(f"the call can last {longest_s:g} s; the limit is {MAX_CALL_S:g} s")
        return self

    @property
    def counted_note(self) -> str:
        """The note whose repeats tell variants apart: the one with weights, or else the last."""
        return (self._drawn() or list(self.notes))[-1]

    def variants(self) -> list[tuple[int, float]]:
        """Each form that can occur, shortest first, with its probability.

        A form is a number of repeats of the counted note, or a place in `spans_s`.
        """
        if self.spans_s:
            places = sorted(range(len(self.spans_s)), key=self.duration_s)
            return [(place, 1 / len(places)) for place in places]
        repeats = self.notes[self.counted_note].repeats
        if isinstance(repeats, int):
            return [(repeats, 1.0)]
        return [(count, weight / sum(repeats)) for count, weight in enumerate(repeats) if weight]

    def sequence(self, repeats: int) -> list[tuple[float, Note]]:
        """One variant's notes, each with its start in seconds."""
        starts: list[tuple[float, Note]] = []
        end_s, counted = 0.0, self.notes and self.counted_note
        for name, note in self.notes.items():
            count = note.repeats if isinstance(note.repeats, int) and name != counted else repeats
            for _ in range(count):
                start_s = end_s + note.gap_s if starts else 0.0
                starts.append((start_s, note))
                end_s = start_s + note.duration_s
        return starts

    def duration_s(self, repeats: int) -> float:
        """How long one variant lasts."""
        if self.spans_s:
            return self.spans_s[repeats][1] - self.spans_s[repeats][0]
        return max((start + note.duration_s for start, note in self.sequence(repeats)), default=0.0)

    def only(self, repeats: int) -> "Call":
        """The call that is always this variant."""
        if self.spans_s:
            return self.model_copy(update={"spans_s": (self.spans_s[repeats],)})
        counted = self.notes[self.counted_note].model_copy(update={"repeats": repeats})
        return self.model_copy(update={"notes": self.notes | {self.counted_note: counted}})

    def _drawn(self) -> list[str]:
        return [name for name, note in self.notes.items() if isinstance(note.repeats, tuple)]
