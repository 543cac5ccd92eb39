import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="signals differ there")
START = """
import atexit, ctypes, signal, subprocess, sys
from tungara.core.interrupts import quiet_stop, shielded
def press():
    signal.raise_signal(signal.SIGINT)
def disguised():
    try:
        press()
    except KeyboardInterrupt as error:
        raise ImportError("initialisation failed") from error
def twice():
    try:
        press()
    finally:
        press()
"""


def ended(code):
    done = subprocess.run([sys.executable, "-c", START + code], capture_output=True, text=True)
    return done.returncode, done.stderr


@pytest.mark.parametrize(
    "moment",
    ["press()", "disguised()", "ctypes.CFUNCTYPE(None)(press)()", "atexit.register(press)"],
)
def test_ctrl_c_ends_a_program_quietly_at_any_moment(moment):
    assert ended(f"with quiet_stop(): {moment}") == (130, "")


def test_a_second_ctrl_c_is_a_kill():
    assert ended("with quiet_stop(): twice()") == (-2, "")


def test_other_errors_still_show():
    assert "ZeroDivisionError" in ended("with quiet_stop(): 1 / 0")[1]


def test_a_shielded_process_never_sees_ctrl_c():
    child = "import signal; signal.raise_signal(signal.SIGINT)"
    assert ended(f"with shielded(): subprocess.check_call([sys.executable, '-c', {child!r}])") == (
        0,
        "",
    )
