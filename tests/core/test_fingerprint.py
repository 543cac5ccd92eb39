import sys
from pathlib import Path

import pytest

from tungara.core import fingerprint
from tungara.core.fingerprint import source_hashes
from tungara.envs.engine import tick

IMPORTS = {
    "on the first line": "from .parts.gain import GAIN",
    "second in a list": '"""Text."""\nfrom .parts import other, gain',
    "in brackets": "from .parts import (\n    other,\n    gain,\n)",
    "absolute": "from lab.parts.gain import GAIN",
    "plain, renamed": "import os, lab.parts.gain as g",
    "in a function": "def f():\n    def g():\n        from .parts import gain",
    "in a branch": "try:\n    from .parts.gain import *\nexcept ImportError:\n    pass",
    "through a package": "from .hub import GAIN",
    "after many constants": "".join(f"n{k} = {k}.5\n" for k in range(300)) + "from .hub import A",
}


def hashes_with(folder, entry, gain, unrelated):
    files = {
        "entry.py": entry,
        "unrelated.py": unrelated,
        "hub/__init__.py": "from ..parts.gain import GAIN",
        "parts/__init__.py": "",
        "parts/other.py": "",
        "parts/gain.py": gain,
    }
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return source_hashes(folder, "lab.entry")


@pytest.mark.parametrize("entry", IMPORTS.values(), ids=IMPORTS)
def test_the_key_follows_what_is_imported_and_nothing_else(tmp_path, entry):
    before = hashes_with(tmp_path / "a", entry, "GAIN = 1", "")
    assert hashes_with(tmp_path / "b", entry, "GAIN = 2", "") != before
    assert hashes_with(tmp_path / "c", entry, "GAIN = 1", "X = 1") == before


def test_the_ticks_key_covers_every_function_that_it_can_reach():
    covered = source_hashes(Path(fingerprint.__file__).parents[1], tick.__name__)
    reached = {
        value.__module__
        for name in covered
        if name in sys.modules
        for value in vars(sys.modules[name]).values()
        if callable(value) and str(getattr(value, "__module__", "")).startswith("tungara.")
    }
    assert len(reached) > 30
    assert reached <= set(covered)
