"""Measures and settings in words, with their units."""

_MEASURES = {  # by the end of a metric's name
    "score": "score",
    "starting_score": "score of the starting animals",
    "muted_score": "score with all others muted",
    "call_rate_hz": "call rate (calls/s)",
    "overlap": "share of calls overlapped",
    "overlap_chance": "share of calls overlapped by chance",
    "overlap_ratio": "call overlap (1 is chance)",
    "synchrony": "synchrony (-1 is alternation)",
    "phase_locking": "phase locking (vector strength)",
    "leader_share": "share of calls that lead",
    "chose_share": "share that chose",
    "choice_latency_s": "choice latency (s, restricted mean)",
    "mating_success": "matings each",
    "mated_share": "share that mated",
    "selection_opportunity": "opportunity for sexual selection",
    "right": "share of answers that were right",
    "food_s": "time on food (s)",
    "calling_s": "time calling (s)",
    "distance_m": "distance travelled (m)",
    "spent_j": "energy spent (J)",
    "tired_s": "time low on energy (s)",
    "activation_hz": "activation rate (Hz)",
    "alive": "number alive at the end",
    **{key: f"{key} each" for key in ("calls", "choices", "catches", "challenges", "offspring")},
}
_UNITS = {  # by the end of any name, longest first
    "_m_per_s": "m/s",
    "_per_s": "1/s",
    "_percent": "%",
    **{f"_{unit.lower()}": unit for unit in ("dB", "Hz", "s", "m", "J", "W")},
    "_deg": "°",
    "_c": "°C",
}


def measure_label(name: str) -> tuple[str, str]:
    """Whose it is, and what.

    >>> measure_label("males.call_rate_hz")
    ('males', 'call rate (calls/s)')
    """
    owner, _, own = name.rpartition(".")
    return owner.replace(".", " "), _MEASURES.get(own) or _with_unit(*_worded(own))


def setting_label(key: str) -> str:
    """
    >>> setting_label("animals.males.spacing_m")
    'males: spacing (m)'
    """
    return _with_unit(*_setting(key))


def condition_label(values: dict[str, str]) -> str:
    """
    >>> condition_label({"animals.males.spacing_m": "3", "world.temperature_c": "22"})
    'spacing 3 m, temperature 22 °C'
    """
    whole = [_setting(key) for key in values]
    short = [(words.rpartition(": ")[2], unit) for words, unit in whole]
    is_clear = len(set(short)) == len(short) and ("count", "") not in short
    named = zip(short if is_clear else whole, values.values(), strict=True)
    return ", ".join(
        f"{words} {value} {unit * value[-1:].isdigit()}".strip() for (words, unit), value in named
    )


def _setting(key: str) -> tuple[str, str]:
    table, _, own = key.partition(".")
    if table in ("animals", "speakers", "microphones"):
        return _worded(own.replace(".", ": ", 1))
    return _worded(own if table in ("world", "run") else key)


def _worded(name: str) -> tuple[str, str]:
    end = next((end for end in _UNITS if name.endswith(end)), "")
    return name.removesuffix(end).replace("_", " ").replace(".", " "), _UNITS.get(end, "")


def _with_unit(words: str, unit: str) -> str:
    return f"{words} ({unit})" if unit else words
