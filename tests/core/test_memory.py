import pytest

from tungara.core import memory
from tungara.core.errors import InputError


def test_a_jobs_memory_limit_counts(tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "_OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "_GROUPS", tmp_path)
    (tmp_path / "own").write_text("0::/job/step\n")
    (tmp_path / "job/step").mkdir(parents=True)
    (tmp_path / "job/step/memory.max").write_text("max\n")
    memory.check_memory(2e8, "this")
    (tmp_path / "job/memory.max").write_text("150000000\n")
    with pytest.raises(InputError, match=r"this would need about 0\.2 GB"):
        memory.check_memory(2e8, "this")
