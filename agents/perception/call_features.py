"""What an animal keeps of a call while hearing it: its length, bearing, pitch and ornament.

The bearing comes from the difference between the ears during the call's first moments, which is
why a leading call wins over one that overlaps it. A much louder part starts those afresh.
"""

import math

import numpy as np

from ...core.jit import kernel
from ...core.lanemath import DB_PER_DOUBLING, exp2
from ...core.lanes import WIDTH, lane_numbers, load, minimum, splat, total
from ...core.records import Record, record
from .call_detection import has_dipped
from .ears import CARRIER, LEFT, ORNAMENT, RIGHT, Ears, excitation

_PRECEDENCE_S = 0.07  # the part of a call that gives its bearing
_LEAP_OCTAVES = 0.15  # from one reading to the next
_LONGEST_S = 1.5  # a longer sound is judged in pieces
# An ornament counts from one to the other of these shares of the carrier's power at that moment, so
# that a carrier's own harmonics don't, and so that noise in the carrier's range masks it.
_EMERGES, _STANDS_CLEAR = 0.25, 0.75
_AFTER_PEAK = 0.003  # the share of the carrier's peak that goes on masking after it

IMPRESSION = record(
    seconds="f4",
    east="f4",  # the bearing, as a sum of unit vectors weighted by power
    north="f4",
    onset_s="f4",  # the start of the part that gives the bearing, and its peak
    onset_db="f4",
    peak="f4",
    carrier="f4",  # energy
    ornament_s="f4",  # for how long it stood out, weighted by how well it fits the ear's tuning
    # sums for the regression of the carrier's band on time, weighted by amplitude
    weight="f4",
    time="f4",
    time_squared="f4",
    band="f4",
    time_band="f4",
    last_band="f4",
    leapt="f4",  # bands, after a dip, which are left out of the sweep
    leapt_band="f4",
    side="f4",  # left minus right, in dB, weighted in the same way
    side_squared="f4",
)


@kernel
def _hear_ornament(ears: Ears, slot: int, animal: Record, step_s: float) -> float:
    """Add this reading to the ornament. Returns how clearly one stands out now, from 0 to 1."""
    heard = untuned = masking = room = splat(0.0)
    for band in range(0, ears.levels.shape[2], WIDTH):
        power = (excitation(ears, slot, LEFT, band) + excitation(ears, slot, RIGHT, band)) * 0.5
        inside = load(ears.ranges, (animal.group, ORNAMENT, band))
        outside = load(ears.ranges, (animal.group, CARRIER, band)) * (1.0 - inside)
        doublings = load(ears.tuning_db, (animal.group, band)) * (1.0 / DB_PER_DOUBLING)
        heard += power * inside
        untuned += power * inside * exp2(minimum(doublings, 40.0))
        masking += power * outside
        room += outside
    if total(room) == 0:  # the ornament's range covers the carrier's, so none can be told from it
        return 0.0
    call, ornament = animal.impression, total(heard)
    share = ornament / (total(masking) + _AFTER_PEAK * call.peak + 1.0)
    clarity = min(max((share - _EMERGES) / (_STANDS_CLEAR - _EMERGES), 0.0), 1.0)
    call.ornament_s += clarity * step_s * ornament / (total(untuned) + 1e-9)
    return clarity


@kernel
def _bearing(animal: Record, side_db: float) -> float:
    """Where a sound with this difference between the ears is, if it is not behind."""
    ratio = 10.0 ** (side_db / 10.0)
    sine = (ratio - 1) / (ratio + 1) / max(animal.ear.directionality, 1e-6)
    return math.asin(min(max(sine, -1.0), 1.0))


@kernel
def take_in(ears: Ears, slot: int, animal: Record, step_s: float, octaves_per_band: float) -> None:
    """Add this activation's reading to the call under way."""
    call = animal.impression
    in_carrier = by_band = splat(0.0)
    for band in range(0, ears.levels.shape[2], WIDTH):
        power = (excitation(ears, slot, LEFT, band) + excitation(ears, slot, RIGHT, band)) * 0.5
        power *= load(ears.ranges, (animal.group, CARRIER, band))
        in_carrier += power
        by_band += power * (lane_numbers() + band)
    carrier = total(in_carrier) + np.float32(1e-9)
    if (
        call.seconds - call.onset_s >= _PRECEDENCE_S
        and animal.ear.level_db > call.onset_db + animal.traits.dip_db
    ):
        call.onset_s = call.seconds
    if call.seconds - call.onset_s < _PRECEDENCE_S:
        call.onset_db = max(call.onset_db, animal.ear.level_db)
        bearing = animal.body.heading + _bearing(animal, animal.ear.side_db)
        call.east += carrier * math.cos(bearing)
        call.north += carrier * math.sin(bearing)
    call.peak = max(call.peak, carrier)
    call.carrier += carrier * step_s
    centre, weight = total(by_band) / carrier, math.sqrt(carrier)
    weight *= 1.0 - _hear_ornament(ears, slot, animal, step_s)
    if has_dipped(animal) and abs(centre - call.last_band) * octaves_per_band > _LEAP_OCTAVES:
        call.leapt += centre - call.last_band
    call.last_band, centre = centre, centre - call.leapt
    call.leapt_band += weight * call.leapt
    call.weight += weight
    call.time += weight * call.seconds
    call.time_squared += weight * call.seconds**2
    call.band += weight * centre
    call.time_band += weight * call.seconds * centre
    call.side += weight * animal.ear.side_db
    call.side_squared += weight * animal.ear.side_db**2
    call.seconds += step_s


@kernel
def is_complete(animal: Record) -> bool:
    """Whether there is a call to judge. Clear the impression afterwards."""
    return animal.impression.seconds > (_LONGEST_S if animal.attention.hearing else 0.0)


@kernel
def describe(animal: Record, senses: Record, lowest_hz: float, octaves_per_band: float) -> None:
    """Set a behaviour's senses of the call, from what has been taken in."""
    call, mind, threshold_db = animal.impression, animal.attention, animal.traits.threshold_db
    weight = max(call.weight, np.float32(1e-12))
    senses.call_level_db = 10.0 * math.log10(call.peak) + threshold_db
    senses.call_mean_db = 10.0 * math.log10(call.carrier / call.seconds) + threshold_db
    off = math.atan2(call.north, call.east) - animal.body.heading
    senses.call_direction_deg = math.degrees((off + math.pi) % math.tau - math.pi)
    senses.call_mean_direction_deg = math.degrees(_bearing(animal, call.side / weight))
    senses.call_waver_db = math.sqrt(max(call.side_squared / weight - (call.side / weight) ** 2, 0))
    senses.call_length_s = mind.heard_until_s - mind.began_s + senses.step_s
    senses.call_weighted_s = call.weight / math.sqrt(call.peak) * senses.step_s
    band = (call.band + call.leapt_band) / weight
    senses.call_pitch_hz = lowest_hz * 2.0 ** (band * octaves_per_band)
    spread = call.weight * call.time_squared - call.time**2
    slope = (call.weight * call.time_band - call.time * call.band) / max(spread, 1e-12)
    senses.call_sweep, senses.call_ornament_s = slope * octaves_per_band, call.ornament_s
