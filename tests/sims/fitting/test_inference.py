"""The inference, on a model whose answer is known."""

import numpy as np
import pytest

from tungara.sims.fitting.inference import Normal, posterior

MIXING = np.random.default_rng(0).normal(size=(2, 12))


def statistics(points, rng):
    """The third setting has no effect."""
    return points[:, :2] @ MIXING + 0.3 * rng.normal(size=(len(points), 12))


def infer(real, rng):
    proposal = Normal.prior(3)
    for _ in range(2):
        points = proposal.draw(rng, 200)
        found = posterior(points, statistics(points, rng), real, proposal, rng)
        proposal = Normal.around(found.points, found.weights)
    return found


def test_intervals_are_as_wide_as_the_exact_ones_and_hold_the_truth():
    rng, held, widths = np.random.default_rng(1), [], []
    for truth in rng.normal(size=(15, 3)):
        found = infer(statistics(truth[None], rng)[0], rng)
        low, high = np.quantile(
            found.points, (0.05, 0.95), 0, weights=found.weights, method="inverted_cdf"
        )
        held.append((low < truth) & (truth < high))
        widths.append(high - low)
    exact = np.sqrt(np.diag(np.linalg.inv(MIXING @ MIXING.T / 0.09 + np.eye(2))))
    assert np.mean(widths, axis=0) == pytest.approx(3.29 * np.r_[exact, 1], rel=0.2)
    assert np.mean(held) > 0.78


def test_statistics_that_no_setting_gives_are_a_misfit_and_widen_the_intervals():
    rng = np.random.default_rng(2)
    true, false = infer(np.zeros(12), rng), infer(2 * rng.normal(size=12), rng)
    assert true.misfit < 1 < 10 < false.misfit
    assert (false.points.std(axis=0) > 2 * true.points.std(axis=0))[:2].all()
