import re
import runpy
from pathlib import Path

import pytest

from tungara.agents import load_plugin
from tungara.envs import Needs, World, load_scenario

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_reference_pages_are_current():
    for name, page in runpy.run_path(ROOT / "docs" / "make_reference.py")["PAGES"].items():
        stale = (ROOT / "docs" / name).read_text("utf-8") != page()
        assert not stale, f"{name} is stale: run python docs/make_reference.py"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8")):
        assert (page.parent / link).exists()


def test_the_manuals_scenario_and_species_run(write, tone):
    text = (ROOT / "docs" / "scenarios.md").read_text("utf-8")
    scenario, *_, species = re.findall(r"```toml\n(.*?)```", text, re.DOTALL)
    tone(700, 0.3, "call.wav")
    world = World(
        load_scenario(write(scenario), {"animals.toads.species": write(species, "t.toml")})
    )
    world.advance(2000)
    assert (world.sources["tallies"]["calls"][0, world.cohorts["toads"].numbers] > 1).all()
    assert world.sources["tallies"]["calls"][0, -1] == 5


def test_the_manuals_male_adds_a_chuck_when_his_neighbour_does(write):
    text = (ROOT / "docs" / "behaviours.md").read_text("utf-8")
    kinds = load_plugin(write("".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), "a.py"))
    male = {"species": "tungara-male", "behaviour": kinds["Matcher"], "positions_m": [[5, 5]]}
    for chucks in 0, 1:
        speaker = {"species": "tungara-male", "position_m": [5, 7], "period_s": 2}
        settings = {
            "animals": {"male": male},
            "speakers": {"s": speaker},
            "task": {},
            "run.seed": 1,
        }
        speaker["call"] = {"notes": {"chuck": {"repeats": chucks}}}
        scenario = load_scenario("chorus", settings)
        log = (world := World(scenario, Needs(events=True))).advance(8000)
        repeats = world.sound_table["repeats"][log.events["other"][log.event_numbers == 0]]
        assert repeats.mean() == pytest.approx(chucks, abs=0.25)
