import sys
from pathlib import Path

import pytest

from tungara.core.plugins import named_function
from tungara.sims.folders import code_digest

MINE = """
import argparse, dataclasses, functools
import numba
import numpy as np
import helper

GENERATIONS = 100
WEIGHTS, SCALE = {"calls": 11}, np.array([12.0])
rng, args = np.random.default_rng(), argparse.Namespace(cost=13, hours=1)

@numba.njit
def fast(x):
    return x * 14

@dataclasses.dataclass(slots=True)
class Penalty:
    size: float
    def __call__(self, x):
        return self.size * 15 if x else self(x + 1)

def mixed(t, power, offset=16):
    import late  # a comment
    own = [t[k] * WEIGHTS[k] for k in t if k in {"calls", "chosen"}]
    return penalty(fast(own)) * SCALE - args.cost + helper.bonus() + rng.normal() + late.X

penalty = Penalty(17)
f = functools.partial(mixed, power=18)
"""
FILES = {"mine": MINE, "helper": "def bonus():\n    return 19\nUNUSED = 200\n", "late": "X = 21\n"}


@pytest.fixture
def digest(tmp_path_factory, monkeypatch):
    """Of the function, as a new process in another folder would find it after an edit."""
    monkeypatch.setattr(sys, "path", list(sys.path))

    def digest(old="", new=""):
        monkeypatch.chdir(tmp_path_factory.mktemp("code"))
        for name, text in FILES.items():
            Path(f"{name}.py").write_text(text.replace(old, new))
            sys.modules.pop(name, None)
        return code_digest(named_function("mine:f", "fitness"))

    yield digest
    for name in FILES:
        sys.modules.pop(name, None)


@pytest.mark.parametrize("old", [*map(str, range(11, 20)), "21", "chosen", "normal"])
def test_any_edit_that_a_function_depends_on_is_seen(digest, old):
    assert digest(old, old + "0") != digest()


@pytest.mark.parametrize(
    ("old", "new"),
    [("100", "500"), ("200", "1"), ("hours=1", "hours=8"), ("# a comment", "\n\n"), ("", "")],
)
def test_the_rest_of_a_script_may_change(digest, old, new):
    assert digest(old, new) == digest()


def test_a_file_goes_by_its_content(write):
    one, same, other = write("a = 1", "a.py"), write("a = 1", "b.py"), write("a = 2", "c.py")
    assert code_digest(one) == code_digest(same) != code_digest(other)
