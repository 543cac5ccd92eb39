"""Speakers that play with jitter, or that answer an animal."""

import numpy as np
import pytest

from tungara.core.errors import InputError
from tungara.envs import Needs, World, load_scenario
from tungara.envs.engine.events import CALL


def scenario(**speaker):
    settings = {"run.seed": 3, "animals.females.count": 0, "animals.males.count": 2}
    speaker = {"species": "tungara-male", "position_m": [7, 7]} | speaker
    return load_scenario("chorus", settings | {f"speakers.s.{k}": v for k, v in speaker.items()})


def onsets_s(**speaker):
    """Of the two males, and of the speaker."""
    log = World(scenario(**speaker), Needs(events=True)).advance(200 * 200)
    calls = log.events["kind"] == CALL
    return [log.events["tick"][calls & (log.event_numbers == n)] / 200 for n in range(3)]


def test_jitter_makes_each_play_late_and_never_adds_up():
    plays_s = onsets_s(period_s=2, jitter_s=0.5)[2]
    late_s = plays_s - 2 * np.arange(100)
    np.testing.assert_allclose(np.percentile(late_s, [0, 50, 100]), [0, 0.25, 0.5], atol=0.06)


def test_a_speaker_answers_every_call_of_one_animal_after_its_delay():
    _, male, plays_s = onsets_s(trigger=1, delay_s=0.7, start_s=20, plays=30)
    np.testing.assert_allclose(plays_s, male[male >= 20][:30] + 0.7)


def test_a_jittered_answer_probes_a_range_of_delays():
    male, _, plays_s = onsets_s(trigger=0, delay_s=0.2, jitter_s=0.6, plays=50)
    delays_s = plays_s - male[:50]
    np.testing.assert_allclose([delays_s.min(), delays_s.max()], [0.2, 0.8], atol=0.06)


def test_it_answers_any_of_a_group_but_none_while_it_is_busy():
    *males, plays_s = onsets_s(trigger="males", delay_s=1)
    answered = [np.isin(np.round(200 * (plays_s - 1)), np.round(200 * male)) for male in males]
    assert np.logical_or(*answered).all()
    assert all(each.any() for each in answered)
    assert np.diff(plays_s).min() > 1.33


@pytest.mark.parametrize(
    ("speaker", "message"),
    [
        ({"trigger": "male"}, "did you mean 'males'"),
        ({"trigger": 2}, "there is no animal 2"),
        ({"trigger": 0, "period_s": 2}, "a trigger replaces period_s"),
        ({"delay_s": 1}, "give a trigger"),
        ({"period_s": 0, "jitter_s": 1}, "give a period_s"),
    ],
)
def test_timing_that_makes_no_sense_is_refused(speaker, message):
    with pytest.raises(InputError, match=message):
        scenario(**speaker)
