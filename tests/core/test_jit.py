import subprocess
import sys

import pytest

SCRIPT = """
from tungara.audio.noise import PinkNoise, WeightedNoise
from tungara.audio import Ear

print(WeightedNoise(PinkNoise(900, 1100), "A", 200).bands(Ear()).sum().round())
Ear().listen([0.0, 0.1] * 800, 16_000)
"""


@pytest.mark.slow
def test_our_kernels_and_librosas_compile_where_no_cache_can_be_kept(monkeypatch):
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    monkeypatch.setenv("NUMBA_CACHE_LOCATOR_CLASSES", "UserProvidedCacheLocator")
    done = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert (done.returncode, done.stdout.strip()) == (0, "1.0"), done.stderr
    assert "set NUMBA_CACHE_DIR" in done.stderr
