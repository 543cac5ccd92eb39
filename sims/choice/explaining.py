"""Notes on a test: why females made no choice, and what they could not hear."""

from collections.abc import Iterator, Sequence

import numpy as np

from ...agents.behaviours.built_in.chooser import ACCEPTED, shortfall_db
from ...envs.checks.choosers import is_chooser, usual_traits
from .audition import Audition, audition
from .staging import SPEAKERS, Stage
from .trials import NEITHER, Trials

_PLAINLY_HEARD = ("level_db", "period_s", "position_m", "height_m", "whole", "present")
# In dB of appeal. Equal levels are equal to her only within the first.
_SAME_LEVEL_DB, _SAME_DB, _SAME_SHARE = 1.0, 0.2, 0.2
_PREFERENCES = {
    "pitch": ("pitch_hz", "best_pitch_hz", "pitch_width_oct"),
    "pulse rate": ("pulse_hz", "best_pulse_hz", "pulse_width_oct"),
    "call length": ("length_s", "best_length_s", "length_width_oct"),
}
_OTHER_FEMALES = "For another species, set animals.females.species to its female"
_MOST_NOTES = 3  # on values at which they made no choice


def choice_notes(
    stages: Sequence[Stage], tests: Sequence[Trials], key: str, labels: Sequence[str]
) -> list[str]:
    """`labels` name the values of the `key` that was varied, if one was."""
    failed = [k for k, test in enumerate(tests) if test.share(NEITHER).mean > 0.5]
    notes = [
        f"{f'with {key} = {labels[k]}, ' if key else ''}{tests[k].tally(NEITHER):,} of "
        f"{len(tests[k].choice):,} females made no choice{_why_no_choice(stages[k])}"
        for k in failed[:_MOST_NOTES]
    ]
    if len(failed) < len(stages):
        notes += _unheard_notes(stages, key, labels)
    return notes


def _why_no_choice(stage: Stage) -> str:
    female = stage.scenario.animals["females"]
    if not is_chooser(female):
        return f" within protocol.limit_s = {stage.limit_s:g}"
    a, b = (audition(stage.scenario, name).refusal for name in SPEAKERS)
    if not (a and b):
        return (
            f" within protocol.limit_s = {stage.limit_s:g}, though they accept a call that is "
            "played alone; the two may mask each other, or they may need longer"
        )
    why = f", since {a}" if a == b else f". They refused A since {a}; and B since {b}"
    return (
        why
        if female.deaf or female.recogniser or "world.bands" in why
        else f"{why}. {_OTHER_FEMALES}"
    )


def _unheard_notes(stages: Sequence[Stage], key: str, labels: Sequence[str]) -> Iterator[str]:
    table, _, rest = key.removeprefix("speakers.").partition(".")
    female = stages[0].scenario.animals["females"]
    if table not in (*SPEAKERS, "both") or rest.startswith(_PLAINLY_HEARD):
        return
    if len(stages) < 2 or not is_chooser(female):
        return
    own = usual_traits(female)
    heard = [audition(each.scenario, "a" if table == "both" else table) for each in stages]
    spreads = np.ptp([_weighed(each, own) for each in heard], axis=0)
    lacking = [name for name, (_, best, _) in _PREFERENCES.items() if not own[best]]
    if (spreads < [_SAME_SHARE, _SAME_LEVEL_DB, *[_SAME_DB] * (len(spreads) - 2)]).all():
        refusal = heard[0].refusal
        why = f"they refuse every value, since {refusal}"
        if not refusal:
            why = (
                "every value is alike in all that they weigh, so any preference comes from when "
                f"the calls end and from up to {spreads[1]:.1f} dB of level"
                + f". They have no preference for {' or '.join(lacking)}"
                * bool(lacking)
            )
        yield f"these females can't hear what {key} changes: {why}"
    elif ".pulse_" in key and "pulse rate" in lacking:
        yield (
            f"these females can't hear pulse rate, since they have no parameters.best_pulse_hz; "
            f"they answer to something else that {key} changes, such as level or length"
        )
    elif own["best_pulse_hz"]:
        blank = [k for k, each in enumerate(heard) if "no pulses" in (each.refusal or "")]
        if blank:
            values = ", ".join(labels[k] for k in blank)
            yield f"with {key} = {values}, {heard[blank[0]].refusal}"


def _weighed(heard: Audition, own: dict[str, float]) -> list[float]:
    """The share of the calls that they accept; then each part of their appeal, in dB."""
    calls = heard.calls[heard.calls["_judged"] == ACCEPTED]
    if not len(calls):
        return [0.0] * (3 + len(_PREFERENCES))
    losses_db = [
        shortfall_db(float(np.median(calls[measure])), own[best], own[width])
        for measure, best, width in _PREFERENCES.values()
    ]
    # Near a ratio of 1, 1 - smaller / larger is the difference of the logarithms.
    ornament_db = own["ornament_db"] * np.log(calls["_ornament_s"].mean() + 0.004)
    return [len(calls) / len(heard.calls), np.median(calls["_level_db"]), ornament_db, *losses_db]
