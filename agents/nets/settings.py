"""The usual net, as a table of settings. All defaults are modelling choices."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from ...core.errors import InputError
from ...core.settings import Settings, validate
from ..functional_link.expansion import Expansion
from .architecture import INPUTS, Architecture, Delay, Lag, TimeConstant, Value

MAX_GROUP = 512
MAX_TAPS = 64
DEFAULT_TAPS_S = (0.0, 0.04)


class NetSettings(Settings):
    """Taps on the inputs feed a hidden group, which feeds the outputs and, by a context, itself."""

    hidden: int = Field(16, ge=0, le=MAX_GROUP)
    """Units in the hidden group, up to 512. With 0, the outputs take its place."""
    context: Literal["copy"] | Annotated[int, Field(ge=0, le=MAX_GROUP)] = "copy"
    """What feeds back into the hidden group: a "copy" of its last values (an Elman net); a second
    group of this many units, up to 512, which reads those values (as in Phelps and Ryan); or 0."""
    taps_s: tuple[Delay, ...] | None = Field(None, min_length=1, max_length=MAX_TAPS)
    """The net sees each input as it was this many seconds ago, to the nearest activation. Up to 64
    taps of up to 60 s; all but 0 can evolve. With neither this nor `taps`, it is [0, 0.04]."""
    taps: tuple[Lag, ...] | None = Field(None, min_length=1, max_length=MAX_TAPS)
    """Taps counted in activations, which don't evolve: [0, 1] is x(t) and x(t-1)."""
    relays_s: tuple[Delay, ...] = Field((0.0,), min_length=1, max_length=MAX_TAPS)
    """The delay of each pathway from the hidden group to the outputs. [0, 0.1] adds a slow one."""
    context_delay_s: Delay = 0.0
    """How old the values that feed back are. They are always at least one activation old."""
    longest_delay_s: Delay = 0.25
    """The longest delay that evolution may reach. A longer one given above raises it."""
    time_constant_s: TimeConstant | tuple[TimeConstant, ...] = 0.0
    """How slowly hidden units follow their drive: one value, or one for each. 0 is at once."""
    context_time_constant_s: TimeConstant | tuple[TimeConstant, ...] = 0.0
    """The same, for a second group."""
    output_time_constant_s: TimeConstant | tuple[TimeConstant, ...] = 0.0
    """The same, for the outputs."""
    start: Value | tuple[Value, ...] = 0.0
    """The hidden units' activations before the first input: one value, or one for each."""
    context_start: Value | tuple[Value, ...] = 0.0
    """The same, for a second group, which is then what the hidden group reads first."""
    output_kind: Literal["tanh", "linear"] = "tanh"
    """Outputs within +-1 ("tanh"), or plain sums ("linear")."""
    weight_spread: float = Field(1.0, ge=0, le=100)
    """The standard deviation of an untrained unit's drive, for inputs of size 1."""
    expand_inputs: Expansion | None = None
    """Functional-link terms made from the taps. { products = "taps" } multiplies each input by its
    own past, which detects a pulse period."""
    expand_readout: Expansion | None = None
    """Functional-link terms made from the hidden group, for the outputs to read."""

    @field_validator("taps_s", "taps", "relays_s", mode="before")
    @classmethod
    def _allow_one(cls, delays: Any) -> Any:
        return (delays,) if isinstance(delays, int | float) else delays

    @field_validator("context", mode="before")
    @classmethod
    def _check_context(cls, context: Any) -> Any:
        if context != "copy" and not (str(context).isdecimal() and int(context) <= MAX_GROUP):
            raise ValueError(f'should be "copy" or 0 to {MAX_GROUP} units, not {context!r:.60}')
        return context

    @model_validator(mode="after")
    def _check_parts_exist(self) -> Self:
        """A setting that would do nothing is refused."""
        if not self.hidden and (self.relays_s != (0.0,) or self.expand_readout):
            raise ValueError("relays_s and expand_readout need a hidden group, but hidden is 0")
        if not self.hidden and self.time_constant_s and self.output_time_constant_s:
            raise ValueError("with hidden = 0, give time_constant_s or output_time_constant_s")
        if self.context == 0 and self.context_delay_s:
            raise ValueError("context_delay_s needs a context, but context is 0")
        if self.context in ("copy", 0) and (self.context_time_constant_s or self.context_start):
            raise ValueError(
                "context_time_constant_s and context_start need context to be a number of units"
            )
        slow = self.time_constant_s or self.output_time_constant_s or self.relays_s != (0.0,)
        if self.start and self.context != "copy" and not slow:
            raise ValueError(
                'nothing would read start: set context = "copy", or give a second group a'
                " context_start"
            )
        return self

    def architecture(
        self, inputs: Sequence[str], outputs: Sequence[str], direct: bool = False
    ) -> Architecture:
        """This net, between the named inputs and outputs. `direct` taps also reach the outputs."""
        if not outputs:
            raise InputError("brain: a net needs at least one output")
        parts = _Parts(len(inputs))
        core = "hidden" if self.hidden else "output"
        if inputs:
            taps_s = self.taps_s or (() if self.taps else DEFAULT_TAPS_S)
            delays = [*map(_seconds, taps_s), *({"lag": lag} for lag in self.taps or ())]
            parts.pathways("tap", INPUTS, core, delays, self.expand_inputs, "input_terms")
            for link in [k for k in parts.links if direct and k["target"] == "hidden"]:
                parts.links.append(link | {"name": f"{link['name']}_direct", "target": "output"})
        if self.hidden:
            parts.layer("hidden", self.hidden, "tanh", self.time_constant_s, self.start)
            delays = [*map(_seconds, self.relays_s)]
            parts.pathways("relay", core, "output", delays, self.expand_readout, "readout_terms")
            parts.layer("output", len(outputs), self.output_kind, self.output_time_constant_s)
        else:
            time_constant_s = self.time_constant_s or self.output_time_constant_s
            parts.layer("output", len(outputs), self.output_kind, time_constant_s, self.start)
        if self.context == "copy":
            parts.link("context", core, core, _seconds(self.context_delay_s))
        elif self.context:
            time_constant_s = self.context_time_constant_s
            parts.layer("context", self.context, "tanh", time_constant_s, self.context_start)
            parts.link("to_context", core, "context", {})
            parts.link("context", "context", core, _seconds(self.context_delay_s))
        delays_s = [link.get("delay_s", 0.0) for link in parts.links]
        table = {
            "inputs": tuple(inputs),
            "outputs": tuple(outputs),
            "output_units": [("output", unit) for unit in range(len(outputs))],
            "layers": parts.layers,
            "links": parts.links,
            "longest_delay_s": max([self.longest_delay_s, *delays_s]),
            "weight_spread": self.weight_spread,
        }
        return validate(Architecture, table, "brain")


def _seconds(delay_s: float) -> dict[str, Any]:
    """No delay is no gene, so that a net always sees the present."""
    return {"delay_s": delay_s} if delay_s else {}


class _Parts:
    """An architecture's layers and links, as they are gathered."""

    def __init__(self, inputs: int) -> None:
        self.sizes = {INPUTS: inputs}
        self.layers: list[dict[str, Any]] = []
        self.links: list[dict[str, Any]] = []

    def layer(
        self, name: str, size: int, kind: Any, time_constant_s: Any = 0.0, start: Any = 0.0
    ) -> None:
        self.sizes[name] = size
        each = {"time_constant_s": time_constant_s, "start": start}
        each = {key: value if isinstance(value, tuple) else (value,) for key, value in each.items()}
        self.layers.append({"name": name, "size": size, "kind": kind} | each)

    def link(self, name: str, source: str, target: str, delay: dict[str, Any]) -> None:
        self.links.append({"name": name, "source": source, "target": target} | delay)

    def pathways(
        self,
        name: str,
        source: str,
        target: str,
        delays: list[dict[str, Any]],
        expansion: Expansion | None,
        terms: str,
    ) -> None:
        """A numbered link for each delay, by way of a layer of `terms` if there is an expansion."""
        if expansion and expansion.products == "taps" and len(delays) < 2 and not expansion.repeats:
            raise InputError(f'brain: products = "taps" needs two or more {name}s to multiply')
        for number, delay in enumerate(delays):
            self.link(f"{name}{number}", source, terms if expansion else target, delay)
        if expansion:
            try:
                size = expansion.count(len(delays) * self.sizes[source], len(delays))
            except ValueError as error:
                raise InputError(f"brain: {error}") from None
            self.layer(terms, size, expansion)
            self.link(terms, terms, target, {})
