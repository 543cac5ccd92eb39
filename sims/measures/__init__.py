"""What biologists report of a chorus, from a run or from a real table of calls.

A table is the path of a CSV file, or columns in a dict or a DataFrame. It needs `animal` and
`start_s`. Overlap needs `end_s` or `duration_s` too. With `x_m` and `y_m`, each caller is compared
with its nearest neighbours; without them, with all the others. They are of its own `species` or
`group`, and columns such as `recording` and `night` keep recordings apart.
"""

from .chorus import (
    Chorus,
    Lags,
    Overlap,
    Phase,
    PhaseResponse,
    call_rate,
    lag_histogram,
    leader_share,
    measure_chorus,
    overlap,
    phase,
    phase_response,
)
from .mating import MatingSuccess, mating_success

__all__ = [
    "Chorus",
    "Lags",
    "MatingSuccess",
    "Overlap",
    "Phase",
    "PhaseResponse",
    "call_rate",
    "lag_histogram",
    "leader_share",
    "mating_success",
    "measure_chorus",
    "overlap",
    "phase",
    "phase_response",
]
