"""Scenarios, the world and its tick, and the RL environments, whose ids this import registers.

`__init__.pyi` lists the names, and each is imported on first use.
"""

import lazy_loader

from .rl import catalogue as _catalogue  # noqa: F401

__getattr__, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)
# So that `import *` needs no extras:
__all__ = sorted(set(_names) - {"parallel_env", "sb3_env", "torchrl_env"})
