import re
import runpy
from pathlib import Path

import pytest

from tungara.envs import World, load_scenario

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
    scenario, species = re.findall(r"```toml\n(.*?)```", text, re.DOTALL)
    tone(700, 0.3, "call.wav")
    world = World(
        load_scenario(write(scenario), {"animals.toads.species": write(species, "t.toml")})
    )
    world.advance(2000)
    assert (world.sources["tallies"]["calls"][0, world.cohorts["toads"].numbers] > 1).all()
    assert world.sources["tallies"]["calls"][0, -1] == 5
