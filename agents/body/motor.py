"""Motor control: from the speed and turn that are asked for to each side's effort.

It plans a smooth path toward what is asked. A CMAC gives the efforts that it expects that to
need, and late feedback corrects the rest. The correction is also what the CMAC learns from
(Kawato's feedback-error learning), so it comes to hold the body's inverse dynamics.
"""

import functools
from collections.abc import Mapping
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np

from ...core.jit import kernel
from ...core.lanes import aligned_zeros, padded
from ...core.records import Record, clear, record
from ...core.settings import Settings
from ..cmac import CMAC, Tiling, learn_pair, locate, recall_pair
from ..traits import Trait, Within, stated_values
from .dynamics import FULL_PUSH, exert, push_needed

PLAN_S = 0.2  # the time constant of the planned path
MEDIA = 2  # land and water each have a table
_DELAY_S = Within(0, 1)
_AT_REST = 0.03  # asked for nothing, a body that is slower than this stops dead
_LONGEST_SUM_S = 0.1  # a longer step adds no more to the summed error, which would overshoot

# What `agents.motor.designed` gives, written out so that no run waits for it.
DESIGN: dict[str, Any] = {
    "ranges": [[0, 1], [0, 1], [-1, 1], [-1, 1]],
    "widths": [1.08, 0.8, 1.6, 1.6],
    "displacement": [8, 4, 10, 15],
    "overlays": 16,
    "smoothness": 1,
}

MOTOR = record(speed="f4", turn="f4", speed_sum="f4", turn_sum="f4")  # planned; summed errors
PAST = record(speed_error="f4", turn_error="f4", left="f4", right="f4", table="i8")


class MotorSettings(Settings):
    """How it gets its body to do what is asked. The defaults are modelling choices."""

    control: Literal["cmac", "feedback", "ideal"] = "cmac"
    """A learning `cmac` with feedback; `feedback` alone; or an `ideal` body that simply obeys."""
    learning_per_s: Annotated[Trait, Within(0, 100)] = 4.0
    """How fast the CMAC takes over what feedback is correcting. 0 freezes it as it was born."""
    feedback_delay_s: Annotated[Trait, _DELAY_S] = 0.07
    """How late it feels its own speed and turn, to the nearest motor step."""
    feedback_gain: Annotated[Trait, Within(0, 100)] = 0.5
    """The push that an error of 1 calls up."""
    damping_s: Annotated[Trait, Within(0, 10)] = 0.2
    """How far ahead feedback projects the error from its rate of change."""
    integral_gain: Annotated[Trait, Within(0, 100)] = 3.0
    """With `feedback` alone: the push that an error of 1, lasting a second, calls up."""

    @property
    def longest_delay_s(self) -> float:
        delay_s = self.feedback_delay_s
        return float(_DELAY_S.spreads(delay_s, len(stated_values(delay_s)))["high"].max())


class Motors(NamedTuple):
    tiling: Tiling
    innate: np.ndarray  # (MEDIA, weights * 2) what fits a healthy body
    efforts: np.ndarray  # (slots * MEDIA, weights, left or right) each animal's CMAC
    asked: np.ndarray  # (slots, 4) its input: planned and asked speed, planned and asked turn
    cells: np.ndarray  # (slots * ring, lanes) the cells that were active in the last steps
    shares: np.ndarray
    past: np.ndarray  # (slots, ring) PAST


def inverse_dynamics(in_water: bool, step_s: float, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Samples of the CMAC's input, and the left and right efforts that a healthy body needs."""
    low, high = np.transpose(DESIGN["ranges"])
    x = np.random.default_rng(0).uniform(low, high, (count, 4))
    x[:2] = low, high
    now, asked = x[:, ::2], x[:, 1::2]
    planned = now + (asked - now) * step_s / (PLAN_S + step_s)
    thrust, torque = push_needed(now, planned, in_water, step_s).T / FULL_PUSH
    return x, np.c_[thrust - torque, thrust + torque]


@functools.cache
def _blank() -> CMAC:
    return CMAC(**DESIGN)


@functools.cache
def _innate(in_water: bool, step_s: float) -> np.ndarray:
    cmac, (x, y) = CMAC(**DESIGN), inverse_dynamics(in_water, step_s, 20_000)
    return cmac.partial_fit(x, y, rate=1.0).partial_fit(x, y, rate=0.3).weights


def motor_shapes(
    steered: int, learned: int, delay_steps: float
) -> dict[str, tuple[tuple[int, ...], Any]]:
    """The arrays for this many slots with feedback, and this many with a CMAC too."""
    cmac = _blank()
    ring = 1 << (int(delay_steps + 0.501) + 1).bit_length()  # holds the step before the one felt
    active = (learned * ring, len(cmac.tiling.starts))
    return {
        "efforts": ((learned * MEDIA, padded(cmac.n_weights), 2), np.float32),
        "asked": ((learned, 4), np.float32),
        "cells": (active, np.int32),
        "shares": (active, np.float32),
        "past": ((steered, ring), PAST),
    }


def make_motors(arrays: Mapping[str, np.ndarray], step_s: float) -> Motors:
    """From arrays of `motor_shapes`."""
    innate = aligned_zeros((MEDIA, arrays["efforts"].shape[1] * 2))
    for medium in range(MEDIA if len(arrays["efforts"]) else 0):
        weights = _innate(bool(medium), step_s).ravel()
        innate[medium, : len(weights)] = weights
    return Motors(_blank().tiling, innate, *(arrays[name] for name in Motors._fields[2:]))


@kernel
def inherit(motors: Motors, slot: int) -> None:
    for medium in range(MEDIA):
        for cell in range(motors.efforts.shape[1]):
            for side in range(2):
                motors.efforts[slot * MEDIA + medium, cell, side] = motors.innate[
                    medium, 2 * cell + side
                ]


@kernel
def _idle(past: Record) -> None:
    clear(past)
    past.table = -1


@kernel
def _stays_put(animal: Record) -> bool:
    motor, body, command = animal.motor, animal.body, animal.command
    if command.speed != 0 or command.turn != 0:
        return False
    return max(abs(motor.speed) + abs(motor.turn), abs(body.speed) + abs(body.turn)) < _AT_REST


@kernel
def halt(motors: Motors, slot: int, animal: Record) -> None:
    """Stand still, with no movement in the recent past to learn from."""
    clear(animal.motor)
    for step in range(motors.past.shape[1]):
        _idle(motors.past[slot, step])


@kernel
def _teaching(step: float, effort: float) -> float:
    """A side that was at its limit has nothing to learn from falling short."""
    return 0.0 if abs(effort) >= 1 and step * effort > 0 else step


@kernel
def drive(
    motors: Motors, slot: int, animal: Record, learned: bool, step: int, step_s: float
) -> None:
    """One motor step toward the animal's command."""
    motor, body, traits, command = animal.motor, animal.body, animal.traits, animal.command
    at, ring = np.uintp(slot), motors.past.shape[1]
    now = motors.past[at, np.uintp(step & (ring - 1))]
    if _stays_put(animal):
        _idle(now)
        clear(motor)
        body.speed = body.turn = 0.0
        return
    late = int(traits.feedback_delay_s / step_s + 0.5)
    felt = motors.past[at, np.uintp((step - late) & (ring - 1))]
    earlier = (step - late - 1) & (ring - 1)
    before = motors.past[at, np.uintp(earlier)]
    row, cause = slot * ring + (step & (ring - 1)), slot * ring + earlier
    now.speed_error, now.turn_error = motor.speed - body.speed, motor.turn - body.turn
    animal.tallies.tracking_error += (now.speed_error**2 + now.turn_error**2) * step_s
    ahead = traits.damping_s / step_s
    thrust = (felt.speed_error + ahead * (felt.speed_error - before.speed_error)) / FULL_PUSH
    torque = (felt.turn_error + ahead * (felt.turn_error - before.turn_error)) / FULL_PUSH
    left, right = traits.feedback_gain * (thrust - torque), traits.feedback_gain * (thrust + torque)
    if learned:
        if before.table >= 0:
            rate = min(traits.learning_per_s * step_s, 0.5 / (late + 1))
            to_left = _teaching(rate * (thrust - torque), before.left)
            to_right = _teaching(rate * (thrust + torque), before.right)
            table = before.table
            learn_pair(motors.efforts, table, motors.cells, motors.shares, cause, to_left, to_right)
        asked = motors.asked
        asked[at, 0], asked[at, 1] = motor.speed, command.speed
        asked[at, 2], asked[at, 3] = motor.turn, command.turn
        now.table = slot * MEDIA + (animal.senses.water > 0)
        locate(motors.tiling, asked, slot, motors.cells, motors.shares, row)
        expected = recall_pair(motors.efforts, now.table, motors.cells, motors.shares, row)
        left, right = left + expected[0], right + expected[1]
    else:
        rate = traits.integral_gain * min(step_s, _LONGEST_SUM_S) / FULL_PUSH
        motor.speed_sum = min(max(motor.speed_sum + rate * felt.speed_error, -1.0), 1.0)
        motor.turn_sum = min(max(motor.turn_sum + rate * felt.turn_error, -1.0), 1.0)
        left += motor.speed_sum - motor.turn_sum
        right += motor.speed_sum + motor.turn_sum
    now.left, now.right = min(max(left, -1.0), 1.0), min(max(right, -1.0), 1.0)
    exert(body, now.left, now.right, animal.senses.water > 0, step_s)
    share = step_s / (PLAN_S + step_s)
    motor.speed += share * (command.speed - motor.speed)
    motor.turn += share * (command.turn - motor.turn)
