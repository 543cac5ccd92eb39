"""A thread that waits for one that never comes would spin for ever."""

import signal

import pytest

from tungara.core.barrier import in_step
from tungara.core.threads import together


def test_ctrl_c_while_the_helpers_start_waits_until_every_share_is_done(monkeypatch):
    def interrupted(work, shares):
        together(lambda share: (share or signal.raise_signal(signal.SIGINT), work(share)), shares)

    done = set()
    monkeypatch.setattr("tungara.core.barrier.together", interrupted)
    with pytest.raises(KeyboardInterrupt):
        in_step(lambda share, _: done.add(share), 3)
    assert done == {0, 1, 2}


def test_a_thread_that_cannot_start_frees_those_that_did(monkeypatch):
    def only_one(work, _):
        work(1)
        raise RuntimeError("can't start new thread")

    barriers = []
    monkeypatch.setattr("tungara.core.barrier.together", only_one)
    with pytest.raises(RuntimeError):
        in_step(lambda _, barrier: barriers.append(barrier), 3)
    assert barriers[0][0] > 10**15  # arrivals enough for every meeting
