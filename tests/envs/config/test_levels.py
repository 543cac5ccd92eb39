"""A scenario's ladder of levels."""

import pytest

from tungara.core.errors import InputError
from tungara.envs import AnimalEnv, load_scenario
from tungara.envs.config.saving import save_scenario, template

LADDER = """
task.reward.calls = 1
[animals.frogs]
level_db = {mean = 70, sd = 1}
[levels.1]
[levels.2]
world.noise_db = 50
animals.frogs.level_db = {low = 60, high = 65}
animals.rivals = {species = "toad.toml", count = 2}
"""


@pytest.fixture
def file(tmp_path):
    (tmp_path / "toad.toml").write_text("level_db = 91")
    (file := tmp_path / "ladder.toml").write_text(LADDER)
    return file


def test_a_level_makes_its_changes_and_settings_override_them(file):
    assert load_scenario(file, {"level": 1}).animals == load_scenario(file).animals
    second = load_scenario(file, {"level": 2})
    assert (second.world.noise_db, second.animals["frogs"].level_db.high) == (50, 65)
    assert (second.animals["rivals"].count, second.animals["rivals"].level_db) == (2, 91)
    assert AnimalEnv(file, level=2).world.scenario.world.noise_db == 50
    changed = AnimalEnv(file, level=2, settings={"world.noise_db": 40})
    assert changed.world.scenario.world.noise_db == 40


def test_a_saved_scenario_keeps_its_levels_and_their_files(file, tmp_path):
    (folder := tmp_path / "run").mkdir()
    save_scenario(load_scenario(file), folder)
    (tmp_path / "toad.toml").unlink()
    assert load_scenario(folder / "scenario.toml", {"level": 2}).animals["rivals"].level_db == 91


def test_a_template_spells_out_each_level(file, tmp_path):
    (copy := tmp_path / "copy.toml").write_text(text := template(file))
    assert "[levels.2]\nworld.noise_db = 50\n" in text
    assert load_scenario(copy, {"level": 2}) == load_scenario(file, {"level": 2})


def test_a_level_is_not_laid_over_another(file):
    with pytest.raises(InputError, match="no level 3; choose from: 1, 2"):
        load_scenario(file, {"level": 3})
    with pytest.raises(InputError, match="no level 1; choose from: 2"):
        load_scenario(load_scenario(file, {"level": 2}), {"level": 1})
