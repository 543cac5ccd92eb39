"""Mamdani controllers, against the C++ fuzzylite program."""

import itertools
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from timing import Row, rates, show

from tungara.agents import FuzzyController

ROUNDS = 3


def mamdani(inputs: int, terms: int, defuzzifier: str) -> str:
    """As many triangles on each input and on the output, and a rule for each combination."""
    variable, step = ["  range: -1 1"], 2 / (terms - 1)
    for number, top in enumerate(np.linspace(-1, 1, terms)):
        variable.append(f"  term: t{number} Triangle {top - step} {top} {top + step}")
    lines = ["Engine: steering"]
    for k in range(inputs):
        lines += [f"InputVariable: x{k}", *variable]
    lines += ["OutputVariable: y", *variable, "  aggregation: Maximum"]
    lines += [f"  defuzzifier: {defuzzifier} 100", "RuleBlock:", "  conjunction: Minimum"]
    lines += ["  implication: Minimum", "  activation: General"]
    for chosen in itertools.product(range(terms), repeat=inputs):
        condition = " and ".join(f"x{k} is t{term}" for k, term in enumerate(chosen))
        turn = np.clip(sum(chosen) - (inputs - 1) * (terms // 2), 0, terms - 1)
        lines.append(f"  rule: if {condition} then y is t{turn}")
    return "\n".join(lines)


def fuzzylite(arguments: str, folder: Path) -> str:
    command = ["fuzzylite", *arguments.split()]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout


def peer_rate(folder: Path) -> float:
    """Rows a second, by fuzzylite's own benchmark, which times only the evaluation."""
    fuzzylite("benchmark rules.fll rows.fld 1 times.tsv", folder)
    cells = (folder / "times.tsv").read_text().split()
    at = cells.index("nanoseconds")  # without expected outputs, the header does not fit the row
    return int(cells[at - 1]) / (float(cells[at + 1]) * 1e-9)


def compare(inputs: int, terms: int, defuzzifier: str, count: int, target: float) -> Row:
    controller = FuzzyController.from_text(mamdani(inputs, terms, defuzzifier))
    rows = np.random.default_rng(0).uniform(-1, 1, (count, inputs)).round(8)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "rules.fll").write_text(controller.text)
        np.savetxt(
            folder / "rows.fld", rows, "%.8f", header=" ".join(controller.inputs), comments=""
        )
        table = fuzzylite("-i rules.fll -of fld -d rows.fld -decimals 8", folder)
        expected = np.loadtxt(table.splitlines(), skiprows=1)[:, inputs:]
        np.testing.assert_allclose(controller.evaluate(rows), expected, rtol=0, atol=1e-5)
        ours = theirs = 0.0
        for _ in range(ROUNDS):
            ours = max(ours, *rates(lambda: len(controller.evaluate(rows)), rounds=2))
            theirs = max(theirs, peer_rate(folder))
    work = f"{terms**inputs}-rule Mamdani, {defuzzifier} of 100"
    return Row(work, "rows/s", ours, "C++ fuzzylite", theirs, target)


def measure() -> list[Row]:
    if not shutil.which("fuzzylite"):
        print("The fuzzy benchmark needs its peer: sudo apt-get install fuzzylite")
        return []
    return [
        compare(2, 5, "Centroid", 20_000, 15),
        compare(2, 5, "MeanOfMaximum", 5000, 2),
        compare(1, 3, "Centroid", 20_000, 2),
        compare(3, 8, "Centroid", 2000, 2),
    ]


if __name__ == "__main__":
    show(measure())
