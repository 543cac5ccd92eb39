import tomllib
from pathlib import Path

import pytest

from tungara.core.errors import InputError
from tungara.core.extras import EXTRAS, needing


def test_the_packages_named_are_those_of_the_projects_extras():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    listed = {extra: [needed] for extra, needed in EXTRAS.items()} | {"video": []}
    assert listed == project["optional-dependencies"]


@pytest.mark.parametrize("caught_as", [InputError, ModuleNotFoundError])
def test_a_missing_package_gives_the_command_that_installs_it(caught_as):
    with pytest.raises(caught_as, match=r'^PPO needs .* pip install "stable-b'):  # noqa: SIM117
        with needing("rl", "PPO"):
            import no_such_package  # noqa: F401
