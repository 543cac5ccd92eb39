import numpy as np
import pytest

from tungara.audio import Medium, to_db
from tungara.audio.reverberation import WAIT_S, Tail

SR = 16_000


def tail_of(hz, reverberation_s):
    """Of a second of a tone with a power of 1, and then a second of silence."""
    y = np.pad(2**0.5 * np.sin(2 * np.pi * hz * np.arange(SR) / SR), (0, SR)).astype(np.float32)
    return Tail(Medium(reverberation_s=reverberation_s), SR, 2, 0).feed(np.stack([y, y]))


@pytest.mark.parametrize("hz", [300, 1234, 4500])
def test_a_tail_comes_late_and_holds_the_power_that_was_scattered(hz):
    y = tail_of(hz, 1.0)
    assert not y[:, : round(WAIT_S / 2 * SR)].any()
    assert to_db(np.sum(y**2, axis=1) / SR) == pytest.approx(0, abs=0.6)
    assert abs(np.corrcoef(y)[0, 1]) < 0.3


@pytest.mark.parametrize(("hz", "expected_s"), [(500, 0.995), (5000, 0.707)])
def test_it_takes_the_stated_time_to_fall_by_60_db_and_less_at_high_pitch(hz, expected_s):
    levels_db = to_db(np.mean(tail_of(hz, 1.0).reshape(2, 40, -1) ** 2, axis=(0, 2)))
    db_per_s = np.polyfit(np.arange(10) * 0.05, levels_db[21:31], 1)[0]
    assert -60 / db_per_s == pytest.approx(expected_s, rel=0.07)
