"""Choosing among designs by their error on the samples.

The spectrum can't see the edges of the range, nor how much detail the noise allows. So its
proposals are tried, and the best are improved a step at a time. Effort is counted, not timed, so
that a seed gives the same design on a slow machine.
"""

import math
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from .batch import paired, sweep, unscaled
from .displacement import best_displacement
from .layout import Lattice, Layout, largest_fit
from .plans import Plan, Step, filled, overlaid, proposals, pruned, refined, steps, warped
from .regression import DENSE_LIMIT, Exact, Iterated, Problem, predicted
from .samples import gaps, set_apart
from .spectrum import Spectrum

_MOST_SAMPLES = 12_000
_FIRST_BUDGET = 1200  # larger budgets are reached by growing the best design of this size
_ROUNDS = ((4, 4.0), (2, 6.0), (1, 22.0))  # how many designs go on, and the effort for each
_WARPS, _WARP_POWERS, _AFTER_WARPING = 4, (0.25, 0.1), 14.0
_WARP_GAIN = 0.97  # a warp has many numbers, so it must lower the score by more than chance
_SHAKES, _SHAKING = 24, 12.0  # the most tries, and the most effort
_JITTER, _RANKS = 0.1, 6  # of the widths; how many of the best displacements are tried
_ONLINE_RATE = 0.5
# Least squares alone would choose fields so wide that NLMS hardly learns on them. So its error
# counts a little, but less with few samples, where one pass could never learn much.
_ONLINE_SHARE, _MANY_SAMPLES = 0.01, 8000
_MOST_OVERLAYS = 128
_GAPS_IN_A_FIELD = 2.5  # at least; narrower fields can do anything between a grid's levels
_EXACT = 1e-10  # squared error below which float32 weights tell designs apart only by chance


class Trial(NamedTuple):
    score: float
    plan: Plan
    layout: Layout
    ridge: float


_score = attrgetter("score")


class Search:
    """Tries plans on samples `u` in the unit box, with `y` at zero mean and unit variance."""

    def __init__(
        self,
        u: np.ndarray,
        y: np.ndarray,
        spectrum: Spectrum,
        max_weights: int,
        overlays: int | None,
        online: bool,
        rng: np.random.Generator,
    ) -> None:
        kept = rng.permutation(len(u))[: max(_MOST_SAMPLES, 4 * max_weights)]
        self.u, self.y, self.spectrum, self.rng = u[kept], y[kept], spectrum, rng
        self.apart, self.overlays, self.online = set_apart(u)[kept], overlays, online
        self.regression: type[Exact | Iterated] = Exact
        self.max_weights = min(max_weights, max(_FIRST_BUDGET, len(u)))
        self.budget = min(max_weights, _FIRST_BUDGET)
        self.finest = gaps(self.u) / _GAPS_IN_A_FIELD
        self.tried: dict[tuple, Trial] = {}
        self.effort = 0.0  # in trials of 800 weights on 8,000 samples

    def run(self) -> Trial:
        plans = proposals(self.spectrum, self.finest > 0, self.budget, self.overlays)
        trials = [self._trial(plan, 1e-4) for plan in plans]
        for count, effort in _ROUNDS:
            trials.sort(key=_score)
            trials = [self._climb(trial, self.effort + effort) for trial in trials[:count]]
        best = self._warp(trials[0])
        if best is not trials[0]:
            best = self._warp(self._climb(best, self.effort + _AFTER_WARPING))
        return self._grow(self._shake(best))

    def _climb(self, best: Trial, until: float) -> Trial:
        """Repeat each step for as long as it helps; when none does, try them two at a time."""
        for change in (pruned, filled):
            best = min(best, self._trial(change(best.plan), best.ridge), key=_score)
        moves = steps(best.plan, self.overlays is not None)
        before = None
        while best is not before:
            before = best
            for move in moves:
                best = self._follow(best, move, until)
        for _ in range(4 * len(moves)):
            if self.effort > until:
                break
            plan = best.plan
            for number in self.rng.choice(len(moves), 2, replace=False):
                plan = moves[number](plan, self.rng.choice((1, -1)))
            trial = self._trial(plan, best.ridge)
            if trial.score < best.score:
                return self._climb(trial, until)
        return best

    def _follow(self, start: Trial, move: Step, until: float) -> Trial:
        best = start
        for way in (1, -1):
            while self.effort < until:
                trial = self._trial(move(best.plan, way), best.ridge)
                if not trial.score < best.score:
                    break
                best = trial
            if best is not start:
                break
        return best

    def _warp(self, best: Trial) -> Trial:
        """Move fields toward the errors. Only scattered samples show where those are."""
        for _ in range(0 if self.online or self.apart.any() else _WARPS):
            weights = Exact(best.layout, self.u, self.y).weights(best.ridge)
            errors = np.sum((self.y - predicted(best.layout, weights, self.u)) ** 2, axis=1)
            plans = (warped(best.plan, self.u, errors, power) for power in _WARP_POWERS)
            trials = (self._trial(plan, best.ridge) for plan in plans)
            if not (better := next((t for t in trials if t.score < _WARP_GAIN * best.score), None)):
                break
            best = better
        return best

    def _shake(self, best: Trial) -> Trial:
        """Where weights are few for the target, it matters just where their centres fall."""
        until = self.effort + _SHAKING * best.plan.full
        for _ in range(_SHAKES):
            if self.effort >= until:
                break
            fields = best.plan.fields * self.rng.lognormal(0, _JITTER, best.plan.fields.shape)
            plan = best.plan._replace(fields=fields, rank=int(self.rng.integers(_RANKS)))
            best = min(best, self._trial(plan, best.ridge), key=_score)
        return best

    def _grow(self, best: Trial) -> Trial:
        while self.budget < self.max_weights and best.layout.n_weights > 0.7 * self.budget:
            self.budget = min(2 * self.budget, self.max_weights)
            if self.budget > DENSE_LIMIT and self.regression is Exact:
                self.regression, self.tried = Iterated, {}
                best = self._trial(best.plan, best.ridge)
            plans = [refined(best.plan, 1), refined(best.plan, 2.5)]
            if self.overlays is None:
                plans.append(overlaid(plans[1], 1))
            trials = [best] + [self._trial(plan, best.ridge) for plan in plans]
            best = min(trials, key=_score)
        return best

    def _trial(self, plan: Plan, ridge: float) -> Trial:
        if sum(plan.overlays) > min(self.budget, self.overlays or _MOST_OVERLAYS):
            return Trial(math.inf, plan, next(iter(self.tried.values())).layout, ridge)
        odd = tuple(range(1, 2 * self.u.shape[1], 2))
        fields = np.minimum(plan.fields, self.finest)
        lattices = [Lattice(tuple(f), odd, k) for f, k in zip(fields, plan.overlays, strict=True)]
        # Spare weights help least squares, but slow online learning down.
        full = not self.online and (plan.full or sum(k.size() for k in lattices) > self.budget)
        lattices = self._held(lattices, full)
        widths = np.round([each.fields for each in lattices], 2).tobytes()
        key = widths, plan.overlays, plan.smoothness, plan.rank, plan.warps
        if key not in self.tried:
            lattices = self._held([self._displaced(each, plan) for each in lattices], full)
            box = ((0.0, 1.0),) * len(odd)
            layout = Layout(box, tuple(lattices), plan.smoothness, warps=plan.warps)
            error = self._online_error(layout)
            if not self.online:
                in_batch, ridge = self._batch_error(layout, ridge)
                error = in_batch + _ONLINE_SHARE * min(len(self.u) / _MANY_SAMPLES, 1) ** 2 * error
            # Between equals, the smaller and quicker wins: three overlays count as one parameter.
            thrift = 1 + (0.3 * layout.overlays + 0.01 * layout.n_weights) / max(len(self.u), 1000)
            plan = plan._replace(fields=np.array([each.fields for each in lattices]), full=full)
            self.tried[key] = Trial((error + _EXACT) * thrift, plan, layout, ridge)
        return self.tried[key]

    def _held(self, lattices: list[Lattice], fill: bool) -> list[Lattice]:
        """Within the budget, and if it is to `fill` that, as fine as the samples allow."""
        if not fill and sum(each.size() for each in lattices) <= self.budget:
            return lattices
        return [
            each._replace(fields=tuple(np.minimum(each.fields, self.finest)))
            for each in largest_fit(lattices, self.budget)
        ]

    def _displaced(self, lattice: Lattice, plan: Plan) -> Lattice:
        used = np.array(lattice.fields) > 0
        self.effort += 0.02 * used.sum() ** 2 if used.sum() < 4 else 0.6
        lines = self.spectrum.within(used)
        return best_displacement(lines, lattice, plan.smoothness, self.rng, plan.rank)

    def _batch_error(self, layout: Layout, ridge: float) -> tuple[float, float]:
        problem = Problem(self.regression, layout, self.u, self.y, self.apart)
        verdicts = [problem.judge(ridge)]
        if not 0.2 < verdicts[0].next_ridge / ridge < 5:
            verdicts.append(problem.judge(verdicts[0].next_ridge))
        algebra = 0.4 * (min(layout.n_weights, DENSE_LIMIT) / 800) ** 2.5 + 0.02
        lookups = len(self.u) / 8000 * (0.05 + 0.4 * (layout.overlays / 64) ** 2)
        self.effort += (len(verdicts) * algebra + lookups) * (1.5 if self.apart.any() else 1)
        best = min(verdicts, key=lambda verdict: verdict.error)
        return best.error, best.ridge

    def _online_error(self, layout: Layout) -> float:
        """The error over the second half of one pass, each sample being tested, then learned."""
        tables, units = paired(np.zeros((layout.n_weights, self.y.shape[1]))), unscaled(self.y)
        misses = self.y - sweep(layout.tiling(), tables, units, self.u, self.y, _ONLINE_RATE)
        self.effort += 0.1 if self.online else 0.02
        return float(np.mean(misses[len(misses) // 2 :] ** 2))
