"""The least that a run will write, so that one which can't fit is refused before it starts."""

from ...agents.traits import usual_value
from ...envs import Scenario

MEND = "lower --seconds, or record less: record.audio, record.tracks_hz, record.calls"
_TRACK_BYTES, _CALL_BYTES = 24, 45  # of a short row
_SLOWED = 2  # at most, of a caller by its neighbours


def audio_bytes(scenario: Scenario) -> float:
    record, channels = scenario.record, len(scenario.microphones) or 2
    return record.audio * 4 * channels * (record.audio_hz or 44_100) * scenario.run.seconds


def table_bytes(scenario: Scenario) -> float:
    """Those with a life may die out, and a net may be silent, so neither is counted on."""
    record, per_s = scenario.record, 0.0
    for group in (group for group in scenario.animals.values() if not group.life):
        per_s += group.count * _TRACK_BYTES * min(record.tracks_hz, scenario.world.tick_hz)
        if record.calls and group.call and group.reads("period_s"):
            per_s += group.count * _CALL_BYTES / (_SLOWED * max(usual_value(group.period_s), 1))
    return per_s * scenario.run.worlds * scenario.run.seconds
