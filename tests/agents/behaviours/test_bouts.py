"""The caller that ignores its neighbours, and mutual excitation."""

import numpy as np
import pytest

from tungara.envs import Needs, World, load_scenario


def onsets(behaviour, deaf=False, **parameters):
    """Of each of two neighbours."""
    own = {"count": 2, "behaviour": behaviour, "period_s": 1, "deaf": deaf, "reflexes": []}
    own |= {f"parameters.{name}": value for name, value in parameters.items()}
    changes = {f"animals.males.{key}": value for key, value in own.items()}
    world = World(load_scenario("treefrogs", changes | {"run.seed": 1}), Needs(events=True))
    heard = world.advance(200 * 1500)
    return [heard.events["tick"][heard.event_numbers == k] / 200 for k in (0, 1)]


def lags(first, second):
    return second[5:] - first[np.searchsorted(first, second[5:]) - 1]


def test_an_independent_caller_has_the_intervals_and_rests_that_its_traits_say():
    traits = {"jitter": 0.1, "rest_chance": 0.2, "rest_s": 6}
    hearing = onsets("independent", **traits)
    np.testing.assert_equal(hearing, onsets("independent", deaf=True, **traits))
    intervals_s = np.concatenate([np.diff(own) for own in hearing])
    rests = intervals_s > 3
    assert rests.mean() == pytest.approx(0.2, abs=0.03)
    assert intervals_s[rests].mean() == pytest.approx(7, abs=0.5)
    assert np.log(intervals_s[~rests]).std() == pytest.approx(0.1, abs=0.01)


def test_exciters_answer_each_other_and_share_their_bouts():
    traits = {"latency_s": 0.2, "latency_jitter": 0.1, "refractory_s": 0.5, "rest_s": 20}

    def answered_and_shared(deaf):
        a, b = onsets("exciter", deaf, **traits)
        answers = abs(np.r_[lags(a, b), lags(b, a)] - 0.21) < 0.06
        counts = [np.histogram(own, np.arange(0, 1500, 4))[0] for own in (a, b)]
        return answers.mean(), np.corrcoef(counts)[0, 1]

    hearing, deaf = answered_and_shared(False), answered_and_shared(True)
    assert hearing[0] > 3 * deaf[0]
    assert hearing[1] > deaf[1] + 0.15
