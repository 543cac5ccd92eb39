"""What reverberation and a reflecting ground cost, beside the same chorus over open water."""

import functools

from cores import ran, scattered
from timing import Row, rates, show

DRY = {"world.bank_m": 0}
PLACES = {
    "with reverberation": {"world.habitat": "forest"},
    "over grass": {"world.ground": "grass"},
    "in forest, with both": {"world.ground": "forest"},
}


def compare(work: str, settings: dict, **options: float) -> list[Row]:
    runs = [
        functools.partial(ran, 1, "chorus", settings=DRY | settings | place, **options)
        for place in ({}, *PLACES.values())
    ]
    water, *others = rates(*runs, rounds=2)
    return [
        Row(f"{work} {place}", "animal-ticks/s", rate, "open water", water)
        for place, rate in zip(PLACES, others, strict=True)
    ]


def measure() -> list[Row]:
    return [
        *compare("Chorus of 16", {}, seconds=120, worlds=32),
        *compare("Chorus of 1,000", scattered(1000), seconds=20),
    ]


if __name__ == "__main__":
    show(measure())
