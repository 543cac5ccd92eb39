"""What each group is paid for, as weights on tallies."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ..config.scenario import Scenario
from .groups import OTHERS, Cohort


class Term(NamedTuple):
    weight: float
    tally: str
    pooled: Cohort | None  # the tally is summed over these; or else it is the animal's own


def own_reward(scenario: Scenario, name: str) -> dict[str, float] | None:
    rewards = scenario.task.rewards or {}
    return rewards.get(name) or rewards.get(name.removesuffix(OTHERS))


def score_terms(scenario: Scenario, cohorts: Mapping[str, Cohort], name: str) -> list[Term]:
    """The score of an animal of one group, with `task.sharing`. Pooled terms come first."""
    sharing = 1.0 if name in scenario.helpers else scenario.task.sharing
    team = [cohorts[each] for each in scenario.task_groups]
    each_share = sharing / max(sum(cohort.count for cohort in team), 1)
    terms = [
        Term(weight * each_share * (cohort.count if pooled else 1), tally, pooled or cohort)
        for cohort in team
        for weight, tally, pooled in _unshared(scenario, cohorts, cohort.name)
    ]
    terms += [
        Term(weight * (1 - sharing), tally, pooled)
        for weight, tally, pooled in _unshared(scenario, cohorts, name)
    ]
    return sorted((term for term in terms if term.weight), key=lambda term: term.pooled is None)


def _unshared(scenario: Scenario, cohorts: Mapping[str, Cohort], name: str) -> Iterator[Term]:
    for key, weight in (own_reward(scenario, name) or scenario.task.reward).items():
        other, _, tally = key.rpartition(".")
        if not other:
            yield Term(weight, tally, None)
            continue
        parts = [cohorts[each] for each in (other, other + OTHERS) if each in cohorts]
        count = max(sum(part.count for part in parts), 1)
        yield from (Term(weight / count, tally, part) for part in parts)
