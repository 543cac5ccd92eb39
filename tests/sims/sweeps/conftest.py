import pytest

from tungara.sims.report import studies


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def tables():
    """All of a sweep's tables, by name."""
    return lambda folder: {path.name: path.read_bytes() for path in folder.glob("*.csv")}


@pytest.fixture(autouse=True)
def _undrawn(monkeypatch):
    """A figure takes longer than these sweeps. test_report.py draws some."""
    monkeypatch.setattr(studies, "draw", lambda path, *_: path.touch())
