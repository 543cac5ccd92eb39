"""Turns a definition into a program: fuzzify, fire the rules in order, defuzzify."""

import math
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from .activation import activate
from .definition import Block, Definition, Output, Proposition, Refusal, Rule, Term, at_line
from .defuzzifiers import MONOTONIC_IMPLICATIONS, SAMPLED, FuzzySet, Layer, defuzzify
from .formulae import calculate
from .machine import Op
from .norms import S_NORMS, T_NORMS, hedged
from .parameters import Parameters
from .program import Derived, Program, Row, Value, multiply_add, or_else
from .terms import MONOTONIC_SHAPES, SUGENO_SHAPES, shape_of, tsukamoto

_OVERHEAD = 100  # a call to NumPy counts as this many samples, even where it leaves no step


class Translated(NamedTuple):
    program: Program
    output_rows: list[int]
    strength_rows: list[int]
    origins: list[float]  # each output again, as an origin and the row of what is added to it
    offset_rows: list[int]


class _Conclusion(NamedTuple):
    term: Term
    strength: Value  # of its rule
    degree: Value  # that, after hedges
    implication: str


def translate(definition: Definition, parameters: Parameters) -> Translated:
    with np.errstate(all="ignore"):
        return _Translator(definition, parameters).translate()


class _Translator:
    def __init__(self, definition: Definition, parameters: Parameters) -> None:
        self.definition, self.variables = definition, definition.variables
        self.slots = parameters.slots
        self.program = Program(len(definition.inputs), len(parameters.values))
        self.values: dict[str, Value] = {}  # of the inputs, then of each output once it is known
        self.truths: dict[Proposition, Value] = {}  # those about inputs, which don't change
        self.conclusions: dict[str, list[_Conclusion]] = {name: [] for name in definition.outputs}

    def translate(self) -> Translated:
        program, inputs = self.program, self.definition.inputs
        for k, variable in enumerate(inputs.values()):
            x = Row(program, k, rest=len(inputs) + k)
            if variable.lock_range:
                x = program.compare(Op.LOCK, x, variable.low, variable.high)
            self.values[variable.name] = x
        strengths = {}
        for block in self.definition.blocks:
            rules = block.rules if block.enabled else []
            with at_line(block.line):
                for rule, strength in activate(block.activation, rules, partial(self.truth, block)):
                    strengths[rule.line] = program.placed(strength)
                    with at_line(rule.line):
                        self.conclude(block, rule, strengths[rule.line])
        origins, offsets = [], []
        for output in self.definition.outputs.values():
            origins.append(0.0 if output.defuzzifier == "WeightedSum" else output.origin)
            with at_line(output.line):
                offsets.append(self.settle(output, origins[-1]))
                self.values[output.name] = offsets[-1] + origins[-1]
        return Translated(
            program,
            [program.row(self.values[name]) for name in self.definition.outputs],
            [program.row(strengths.get(rule.line, 0.0)) for rule in self.definition.rules],
            origins,
            [program.row(offset) for offset in offsets],
        )

    def membership(self, term: Term, x: Value, origin: float = 0.0) -> Value:
        """The term's value at `x`, less `origin`."""
        with at_line(term.line):
            samples = max(getattr(x, "size", 1), _OVERHEAD)
            self.program.spend(samples * (len(term.numbers) + len(term.formula)))
            if term.shape == "Linear":
                return self.linear(term, origin)
            if term.shape == "Function":
                self.check_formula(term)
                return calculate(term.formula, {**self.values, "x": x}) - origin
            shape = shape_of(term.shape, len(term.numbers))
            return shape.membership(x, *self.numbers(term)) * term.height - origin

    def numbers(self, term: Term) -> list[Value]:
        slots = self.slots.get(term.line, {})
        return [
            Derived(self.program, slots[i]) if i in slots else np.float64(number)
            for i, number in enumerate(term.numbers)
        ]

    def linear(self, term: Term, origin: float) -> Value:
        inputs = self.definition.inputs.values()
        if len(term.numbers) - len(inputs) not in (0, 1):
            raise Refusal(
                f"Linear takes a number for each of the {len(inputs)} inputs and then a constant,"
                f" not {len(term.numbers)} numbers"
            )
        pairs = [(gain, x) for gain, x in zip(term.numbers, inputs, strict=False) if gain]
        constant = sum(term.numbers[len(inputs) :]) + sum(gain * x.origin for gain, x in pairs)
        result = np.float64(constant - origin)
        for gain, x in pairs:
            result = multiply_add(self.values[x.name] - x.origin, gain, result)
        return result

    def check_formula(self, term: Term) -> None:
        for name in term.formula:
            if name in self.definition.outputs and name not in self.values and name != "x":
                raise Refusal(
                    f"'{name}' has no value yet; a Function can read an output only from the terms"
                    " of a later output"
                )

    def truth(self, block: Block, rule: Rule) -> Value:
        stack: list[Value] = []
        with at_line(rule.line):
            for item in rule.condition:
                if isinstance(item, Proposition):
                    stack.append(self.proposition(item))
                elif item == "and":
                    norm = T_NORMS[_needed(block.conjunction, "conjunction: Minimum")]
                    stack[-2:] = [norm(*stack[-2:])]
                else:
                    norm = S_NORMS[_needed(block.disjunction, "disjunction: Maximum")]
                    stack[-2:] = [norm(*stack[-2:])]
        return stack[0]

    def proposition(self, proposition: Proposition) -> Value:
        variable = self.variables[proposition.variable]
        if not variable.enabled:
            return np.float64(0.0)
        if proposition.term is None:
            return hedged(None, proposition.hedges)
        term = variable.terms[proposition.term]
        if isinstance(variable, Output):  # what the rules so far have given to that term
            self.program.spend(len(self.conclusions[variable.name]))
            degrees = [c.degree for c in self.conclusions[variable.name] if c.term is term]
            gather = S_NORMS[variable.aggregation or "UnboundedSum"]
            return hedged(reduce(gather, degrees, np.float64(0.0)), proposition.hedges)
        plain = proposition._replace(hedges=())
        if plain not in self.truths:
            self.truths[plain] = self.membership(term, self.values[variable.name])
        if proposition not in self.truths:
            self.truths[proposition] = hedged(self.truths[plain], proposition.hedges)
        return self.truths[proposition]

    def conclude(self, block: Block, rule: Rule, strength: Value) -> None:
        degree = strength
        for name, hedges, term in rule.conclusions:
            output = self.definition.outputs[name]
            if not output.enabled:
                continue
            if hedges:  # as in fuzzylite, they carry on to the rule's later conclusions
                degree = np.where(strength, hedged(degree, hedges), 0.0)
            if output.defuzzifier in SAMPLED:
                _needed(block.implication, "implication: Minimum")
            conclusion = _Conclusion(
                output.terms[term or ""], strength, degree, block.implication or ""
            )
            self.conclusions[name].append(conclusion)

    def settle(self, output: Output, origin: float) -> Value:
        """The output's value, less `origin`."""
        if not output.enabled:
            return np.float64(math.nan)
        value: Value = np.float64(math.nan)
        if conclusions := self.conclusions[output.name]:
            method = _needed(output.defuzzifier, "defuzzifier: Centroid 100", "OutputVariable")
            gather = self.sampled if method in SAMPLED else self.weighted
            value = gather(output, conclusions, origin)
            if method not in ("Centroid", "WeightedAverage"):  # these give 0 / 0 by themselves
                value = np.where(sum(c.strength for c in conclusions), value, math.nan)
        fallback: Value = output.default - origin
        if output.lock_previous:
            fallback = self.program.reserve(initial=fallback)
        value = or_else(value, fallback)
        if output.lock_range:
            value = np.clip(value, output.low - origin, output.high - origin)
        return self.program.copy(value, fallback) if output.lock_previous else value

    def weighted(self, output: Output, conclusions: list[_Conclusion], origin: float) -> Value:
        shapes = {conclusion.term.shape for conclusion in conclusions}
        mixed = shapes.intersection(SUGENO_SHAPES) and shapes.intersection(MONOTONIC_SHAPES)
        if mixed and output.weighting == "Automatic":
            raise Refusal(
                f"{output.name} mixes Sugeno and Tsukamoto terms; write TakagiSugeno or Tsukamoto"
                f" after {output.defuzzifier}"
            )
        inverts = output.weighting in ("Automatic", "Tsukamoto")
        total: Value = 0.0
        for term, strength, w, _ in conclusions:
            if inverts and term.shape in MONOTONIC_SHAPES:
                numbers = self.numbers(term)
                z = tsukamoto(term.shape, numbers, term.height, w, output.low, output.high, origin)
            else:
                z = self.membership(term, w, origin)
            if term.shape not in ("Constant", "Linear"):
                z = np.where(strength, z, 0.0)  # it may be NaN where the rule does not fire
            total = multiply_add(w, z, total)
        if output.defuzzifier == "WeightedSum":
            return total
        return total / sum(conclusion.degree for conclusion in conclusions)

    def sampled(self, output: Output, conclusions: list[_Conclusion], origin: float) -> Value:
        aggregation = _needed(output.aggregation, "aggregation: Maximum", "OutputVariable")
        width = (output.high - output.low) / output.resolution
        if not math.isfinite(width):
            raise Refusal(f"{output.defuzzifier} needs a finite range, as in 'range: 0 1'")
        x = output.low + (np.arange(output.resolution) + 0.5) * width
        layers: dict[object, Layer] = {}
        for i, (term, _, degree, implication) in enumerate(conclusions):
            # Under a maximum, only the strongest conclusion about each term shows.
            merges = aggregation == "Maximum" and implication in MONOTONIC_IMPLICATIONS
            key = (term.name, implication) if merges else i
            if key in layers:
                degree = np.maximum(layers[key].degree, degree)
            layers[key] = Layer(partial(self.membership, term, x), degree, implication)
        tabulated = all(self.is_fixed(conclusion.term) for conclusion in conclusions)
        fuzzy = FuzzySet(self.program, list(layers.values()), aggregation, len(x), tabulated)
        return multiply_add(defuzzify(output.defuzzifier or "", fuzzy), width, output.low - origin)

    def is_fixed(self, term: Term) -> bool:
        """Whether an output's term is the same for every case and in every lane."""
        reads = any(item in self.values for item in term.formula)
        return not reads and term.shape not in ("Constant", "Linear")


def _needed(setting: str | None, example: str, section: str = "RuleBlock") -> str:
    if setting is None:
        raise Refusal(f"this needs a line such as '{example}' in its {section}")
    return setting
