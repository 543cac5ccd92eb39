"""Small controllers whose answers can be worked out on paper."""

import math

import numpy as np
import pytest

from tungara.agents import FuzzyController
from tungara.core.errors import InputError


def controller(output, rules, block="", term="Ramp 0 1"):
    """Inputs a and b, each with a term t, and an output y. Semicolons end lines."""
    text = f"InputVariable: a; term: t {term}; InputVariable: b; term: t Ramp 0 1;"
    text += f"OutputVariable: y; {output}; RuleBlock:; {block};"
    text += ";".join(f"rule: if {rule}" for rule in rules)
    return FuzzyController.from_text(text.replace(";", "\n"))


def truth(condition, rows, block="", term="Ramp 0 1"):
    output = "defuzzifier: WeightedSum; term: one Constant 1"
    return controller(output, [f"{condition} then y is one"], block, term).strengths(rows)[:, 0]


def test_the_manuals_example(escape):
    reflex = FuzzyController.from_text(escape)
    assert (reflex.inputs, reflex.outputs) == (("looming", "cover_m"), ("flee",))
    assert reflex.rules[0] == "if looming is fast and cover_m is near then flee is bolt"
    np.testing.assert_allclose(reflex.evaluate([[0.8, 2.5], [0, 2.5]]), [[2 / 3], [0]], atol=1e-6)
    np.testing.assert_allclose(reflex.strengths([0.8, 2.5]), [0.5, 0.25], atol=1e-6)


@pytest.mark.parametrize(
    ("term", "points"),
    [
        ("Triangle 0 1 3 0.5", {-1: 0, 0.5: 0.25, 1: 0.5, 2: 0.25, 3: 0}),
        ("Triangle -inf 1 1", {-1e9: 1, 1: 1, 1.00001: 0}),
        ("Trapezoid 0 0 1 3", {-0.00001: 0, 0: 1, 1: 1, 2: 0.5}),
        ("Rectangle 100.1 200.3", {100.099998: 0, 100.1: 1, 200.3: 1, 200.300002: 0}),
        ("Ramp 1000000.1 1000000.2", {1000000.125: 0.25}),
        ("Ramp 2 0", {-1: 1, 0.5: 0.75, 3: 0}),
        ("Binary 1 -inf", {1: 1, 1.1: 0}),
        ("Discrete 0 0.2 1 1 1 0.5 3 0", {-1: 0.2, 0.5: 0.6, 1: 1, 2: 0.25, 4: 0}),
        ("Gaussian 1 2", {1: 1, 3: math.exp(-0.5)}),
        ("GaussianProduct 0 1 2 2", {-1: math.exp(-0.5), 1: 1, 6: math.exp(-2)}),
        ("Bell 0 2 3", {0: 1, 2: 0.5, -4: 1 / 65}),
        ("Sigmoid 1 -2", {1: 0.5, 2: 1 / (1 + math.exp(2))}),
        ("SigmoidProduct 0 50 -50 1", {0: 0.5, 0.5: 1, 1: 0.5}),
        ("SigmoidDifference 0 50 50 1", {0: 0.5, 0.5: 1, 2: 0}),
        ("Cosine 1 4", {1: 1, 2: 0.5, 4: 0}),
        ("Spike 0 10", {0: 1, -1: math.exp(-1)}),
        ("Concave 1 2", {0: 1 / 3, 1: 0.5, 3: 1}),
        ("PiShape 0 4 5 9", {1: 0.125, 4.5: 1, 6: 0.875}),
        ("SShape 0 4", {3: 0.875}),
        ("ZShape 0 4", {3: 0.125}),
        ("Arc 0 5", {-1: 0, 2: 0.8, 6: 1}),
        ("SemiEllipse 0 10", {2: 0.8, 5: 1, 11: 0}),
        ("Function max(0, 1 - x^2) + -2^2 * 0 + b", {0.5: 0.75, -2: 0}),
    ],
)
def test_terms(term, points):
    found = truth("a is t", [[x, 0] for x in points], term=term)
    np.testing.assert_allclose(found, list(points.values()), atol=2e-6)


@pytest.mark.parametrize(
    ("condition", "block", "expected"),
    [
        ("a is not very t", "", 0.36),
        ("a is very not t", "", 0.04),
        ("a is extremely t", "", 0.92),
        ("a is seldom t", "", 1 - math.sqrt(0.1)),
        ("b is somewhat t", "", math.sqrt(0.5)),
        ("a is any", "", 1),
        ("a is t and b is t", "conjunction: BoundedDifference", 0.3),
        ("a is t and b is t", "conjunction: EinsteinProduct", 0.4 / 1.1),
        ("a is t and b is t", "conjunction: HamacherProduct", 0.4 / 0.9),
        ("a is t or b is t", "disjunction: HamacherSum", 0.5 / 0.6),
        ("a is t or b is t", "disjunction: EinsteinSum", 1.3 / 1.4),
        ("a is t or a is t and b is t", "conjunction: Minimum; disjunction: Maximum", 0.8),
        ("(a is t or a is t) and b is t", "conjunction: Minimum; disjunction: Maximum", 0.5),
    ],
)
def test_conditions(condition, block, expected):
    assert truth(condition, [[0.8, 0.5]], block) == pytest.approx([expected], abs=1e-6)


def test_a_rule_under_one_millionth_does_not_fire():
    assert list(truth("a is t", [[0.9e-6, 0], [1.1e-6, 0]]) > 0) == [False, True]


@pytest.mark.parametrize("low", [0, 1_000_000])
@pytest.mark.parametrize(
    ("method", "aggregation", "a", "expected"),
    [
        ("Centroid", "Maximum", 0.25, (0.25 * 2 * 1 + 4 * 8) / 4.5),
        ("Centroid", "AlgebraicSum", 0.25, (0.25 * 2 * 1 + 4 * 8) / 4.5),
        ("Bisector", "Maximum", 1, 7),
        ("SmallestOfMaximum", "Maximum", 0.5, 6.005),
        ("LargestOfMaximum", "Maximum", 1, 9.995),
        ("MeanOfMaximum", "Maximum", 1, 1),  # the first plateau only
    ],
)
def test_mamdani(method, aggregation, a, expected, low):
    output = f"range: {low} {low + 10}; aggregation: {aggregation}; defuzzifier: {method} 1000;"
    output += f"term: p Rectangle {low} {low + 2}; term: q Rectangle {low + 6} {low + 10}"
    rules = ["a is t then y is p", "b is t then y is q"]
    fired, idle = controller(output, rules, "implication: Minimum").evaluate([[a, 1], [0, 0]])
    assert fired - low == pytest.approx([expected], abs=1e-4)
    assert np.isnan(idle)


@pytest.mark.parametrize(
    ("method", "term", "expected"),
    [
        ("WeightedAverage", "Linear 10 100 1", 53),
        ("WeightedSum", "Constant 3", 0.6),
        ("WeightedAverage", "Ramp 10 20", 12),
        ("WeightedAverage", "Sigmoid 0 1", math.log(0.25)),
        ("WeightedAverage", "Triangle 0 2 4", 0.1),  # inverse Tsukamoto
        ("WeightedAverage", "Function a / b + x", 0.6),
    ],
)
def test_weighted_outputs(method, term, expected):
    rules = controller(f"defuzzifier: {method}; term: p {term}", ["a is t then y is p"])
    assert rules.evaluate([0.2, 0.5]) == pytest.approx([expected], rel=1e-5)


def test_tsukamoto_stays_exact_where_a_strength_is_nearly_one():
    output = "defuzzifier: WeightedAverage; term: p Sigmoid 0 1"
    rules = controller(output, ["a is t then y is p"], term="Sigmoid 0 1")
    assert rules.evaluate([13, 0]) == pytest.approx([13], abs=1e-4)


SUMS = "defuzzifier: WeightedSum; term: p Constant 1; term: q Constant 100"


def test_a_hedge_carries_on_to_later_conclusions():
    rules = controller(SUMS, ["a is t then y is very p and y is q"])
    assert rules.evaluate([0.5, 0]) == pytest.approx([25.25])


def test_an_output_in_a_condition_reads_only_earlier_rules():
    rules = ["y is p then y is q", "a is t then y is p", "y is p then y is q with 0.5"]
    assert list(controller(SUMS, rules).strengths([0.5, 0])) == [0, 0.5, 0.25]


@pytest.mark.parametrize(
    ("activation", "expected"),
    [
        ("First 1 0.3", [0, 0, 0.5, 0, 0]),
        ("Last 2 0", [0, 0, 0, 0.5, 0.75]),
        ("Highest 2", [0, 0, 0.5, 0, 0.75]),
        ("Lowest 1", [0, 0.25, 0, 0, 0]),
        ("Threshold <= 0.5", [0, 0.25, 0.5, 0.5, 0]),
        ("Proportional", [0, 0.125, 0.25, 0.25, 0.375]),
    ],
)
def test_activation_methods(activation, expected):
    rules = [f"a is t then y is p with {weight}" for weight in (0, 0.25, 0.5, 0.5, 0.75)]
    assert list(controller(SUMS, rules, f"activation: {activation}").strengths([1, 0])) == expected


def test_locks_and_the_default():
    output = f"{SUMS}; range: 0 60; lock-range: true; lock-previous: true; default: 7"
    rules = controller(output, ["a is t then y is q"])
    rows = [[0, 0], [0.5, 0], *[[0, 0]] * 20, [1, 0], [0, 0]]
    for _ in range(2):  # each call starts afresh
        assert list(rules.evaluate(rows)[:, 0]) == [7, *[50] * 21, 60, 60]


def test_a_locked_input_reaches_an_edge_at_the_end_of_its_range():
    term = "Rectangle 100.1 101; range: 100.1 200; lock-range: true"
    assert list(truth("a is t", [[0, 0], [300, 0]], term=term)) == [1, 0]


def test_a_row_does_not_depend_on_its_neighbours(escape):
    reflex = FuzzyController.from_text(escape)
    rows = np.random.default_rng(0).uniform(0, [1, 5], (37, 2))
    assert np.array_equal(reflex.evaluate(rows), [reflex.evaluate(row) for row in rows])
    assert np.array_equal(reflex.evaluate(rows[::-1]), reflex.evaluate(rows)[::-1])
    assert reflex.evaluate(rows[:0]).shape == (0, 1)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([[1, 2, 3]], r"rows of 2 \(looming, cover_m\)"),
        ([[1, 2], [3]], "rows of one length"),
        ([[1, 2], [3, np.nan]], "cover_m is nan in row 1"),
    ],
)
def test_bad_rows_are_refused(escape, rows, message):
    with pytest.raises(InputError, match=message):
        FuzzyController.from_text(escape).evaluate(rows)
