"""Stopping at a clean point."""

import contextlib
import os
import signal
import sys
import threading
from collections.abc import Iterator
from typing import Any

_INTERRUPTED = 130  # the shell's exit code for it


@contextlib.contextmanager
def deferred_stop() -> Iterator[threading.Event]:
    """Inside, Ctrl-C or a polite kill only sets the event. It takes effect on leaving.

    A second one takes effect at once.
    """
    asked = threading.Event()
    if threading.current_thread() is not threading.main_thread():
        yield asked
        return
    usual = {kind: signal.getsignal(kind) for kind in (signal.SIGINT, signal.SIGTERM)}
    received = []

    def restore() -> None:
        for kind, handler in usual.items():
            signal.signal(kind, handler)

    def note(kind: int, _: object) -> None:
        received.append(kind)
        asked.set()
        restore()

    for kind, handler in usual.items():
        if handler is not signal.SIG_IGN:
            signal.signal(kind, note)
    try:
        yield asked
    finally:
        restore()
    if received:
        signal.raise_signal(received[0])


@contextlib.contextmanager
def quiet_stop() -> Iterator[None]:
    """For a whole program: Ctrl-C ends it with 130, and never with a traceback.

    Imports and the compiler turn the interrupt into other errors, and a callback from C can't
    pass it on at all. Once it is on its way, one more Ctrl-C is a kill.
    """
    asked, usual_hook = threading.Event(), sys.unraisablehook

    def interrupt(*_: object) -> None:
        asked.set()
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        sys.unraisablehook = threading.excepthook = _leave_if_interrupted
        raise KeyboardInterrupt

    def at_exit(lost: Any) -> None:
        _leave_if_interrupted(lost)
        usual_hook(lost)

    if (usual := signal.getsignal(signal.SIGINT)) is not signal.SIG_IGN:
        signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    except BaseException:
        if not asked.is_set():
            raise
    finally:
        if not asked.is_set():
            sys.unraisablehook = at_exit
            signal.signal(signal.SIGINT, usual)
    if asked.is_set():
        sys.exit(_INTERRUPTED)


def _leave_if_interrupted(lost: Any) -> None:
    if issubclass(lost.exc_type, KeyboardInterrupt):
        os._exit(_INTERRUPTED)


@contextlib.contextmanager
def shielded() -> Iterator[None]:
    """Processes that this thread starts meanwhile never see Ctrl-C, even as they start up."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    usual = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, usual)
