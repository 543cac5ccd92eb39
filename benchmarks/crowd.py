"""One large chorus of túngara males, at one to every 4 square metres, through `run`."""

import resource
import sys
import time

from cores import ran, scattered
from timing import Row, rates, show

SECONDS = 10


def chorus(males, threads):
    return lambda: ran(threads, "chorus", seconds=SECONDS, settings=scattered(males))


def measure() -> list[Row]:
    runs = chorus(10_000, 2), chorus(10_000, 1), chorus(1000, 1)
    two, one, small = rates(*runs, rounds=1, clock=time.perf_counter)
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    print(f"Peak memory: {megabytes:,.0f} MB", file=sys.stderr)
    unit = "animal-ticks/s"
    return [
        Row("Chorus of 10,000, two cores", unit, two, "real time", 10_000 * 200, 1),
        Row("Chorus of 10,000, one core", unit, one, "a chorus of 1,000", small, 0.5),
    ]


if __name__ == "__main__":
    show(measure())
