"""The baselines of docs/baselines.md: python benchmarks/baselines.py [TASK]... [--out FOLDER]

Each score is added to FOLDER/baselines.csv as it is measured, and those already there are kept. So
it resumes, and two can share the work by naming different tasks. It then prints the tables, and
draws baselines.png. Needs: pip install torch
"""

import argparse
import csv
import itertools
import runpy
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from tungara.envs import roles_env
from tungara.envs.rl.roles import RolesEnv
from tungara.envs.rl.scripted_roles import RULES, Policy, returns


class Budget(NamedTuple):
    steps: int
    worlds: int
    entropy: float = 0.01
    rate: float = 0.01


class Case(NamedTuple):
    task: str
    level: str  # or the variant's name

    def env(self, worlds: int, **options: Any) -> RolesEnv:
        variant, level = ("", self.level) if self.level.isdigit() else (self.level, None)
        version = int(self.task not in TEAMS and variant != "Hard")
        name = f"tungara/{self.task}{variant}-v{version}"
        return roles_env(name, worlds, level=level, autoreset_mode="Disabled", threads=1, **options)


BUDGETS = {
    "Recognition": Budget(1_500_000, 256),
    "Pulse": Budget(5_000_000, 256, rate=0.003),  # with more, it can stick on one answer
    "Phonotaxis": Budget(2_000_000, 128),
    "Chorus": Budget(3_000_000, 128, entropy=0.04),
    "Forage": Budget(2_000_000, 128),
    "Guide": Budget(3_000_000, 256, entropy=0.08),  # with less, some goals never get a word
    "Rendezvous": Budget(2_000_000, 256),
    "Contest": Budget(4_500_000, 64, entropy=0.04),
}
TEAMS, LEVELS, SEEDS = ("Guide", "Rendezvous", "Contest"), "123", (201, 202, 203)
DEAF = {
    "constant": "Constant",
    "rhythm": "Rhythm",
    "rule, deaf": "Deaf rule",
    "ppo, deaf": "Deaf PPO",
}
TEST_SEED, EPISODES, POINTS, LONGER = 10**6, 1024, 20, 10
ROOT = Path(__file__).parents[1]
Maker = Callable[[RolesEnv], Policy]
Score = tuple[str, float, Any]  # the player, its mean return, and its learning curve


def cases(task: str) -> list[Case]:
    others = ["Discrete"] * (task not in TEAMS) + ["Hard"] * (task == "Phonotaxis")
    return [Case(task, level) for level in (*LEVELS, *others)]


def held_out(case: Case, make: Maker, **options: Any) -> float:
    return returns(case.env(EPISODES, **options), make, TEST_SEED).mean()


def at_random(env: RolesEnv) -> Policy:
    rng = np.random.default_rng(0)

    def draw(role: str) -> np.ndarray:
        shape, interface = (env.num_worlds, env.roles[role]), env.interfaces[role]
        if interface.discrete:
            return rng.choice(interface.choices, shape)
        return rng.uniform(-1, 1, (*shape, len(interface.actions)))

    return lambda _: {role: draw(role) for role in env.roles}


def open_loop(seeds: np.ndarray, steady: bool) -> Maker:
    """Each animal's each action is a square wave, drawn from a seed. Seeds share the worlds."""

    def waves(seed: int, role: int, shape: tuple[int, int]) -> np.ndarray:
        rng = np.random.default_rng([seed, role])
        values = rng.choice([-1, -0.3, -0.1, 0, 0, 0.1, 0.3, 1, 1, 1], (2, *shape))
        period = np.exp(rng.uniform(np.log(2), np.log(60), shape)).round()
        duty = np.where(steady | (rng.random(shape) < 0.3), 1, rng.random(shape) ** 2)
        drawn = np.stack([*values, period, duty * period, rng.random(shape) * period // 1])
        if seed % 2:  # a role's animals share one wave, and take turns evenly
            drawn[:, 1:] = drawn[:, :1]
            drawn[4] += np.arange(shape[0])[:, None] * period[0] // shape[0]
        return drawn

    def make(env: RolesEnv) -> Policy:
        drawn, steps = {}, itertools.count()
        for k, (role, count) in enumerate(env.roles.items()):
            each = [waves(seed, k, (count, len(env.interfaces[role].actions))) for seed in seeds]
            drawn[role] = np.stack(each, axis=1).repeat(env.num_worlds // len(seeds), axis=1)

        def policy(_: Any) -> dict[str, np.ndarray]:
            step = next(steps)
            return {
                role: np.where((step + phase) % period < length, on, off)
                for role, (on, off, period, length, phase) in drawn.items()
            }

        return policy

    return make


def best_open_loop(case: Case, steady: bool) -> float:
    """The best quarter survive each round, on other episodes than those that score the winner."""
    seeds, env = np.arange(64 if steady else 256), case.env(2048, deaf=True)
    while len(seeds) > 1:
        means = returns(env, open_loop(seeds, steady), len(seeds) * 2048).reshape(len(seeds), -1)
        seeds = seeds[means.mean(axis=1).argsort()[-len(seeds) // 4 :]]
    return held_out(case, open_loop(seeds, steady), deaf=True)


def learned(case: Case, seed: int, player: str) -> Iterator[Score]:
    """A team is tested on each channel. It acts by sampling, as it did in training."""
    import torch

    threadpool_limits(1)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    budget, deaf = BUDGETS[case.task], player == "ppo, deaf"
    steps = budget.steps * (LONGER if player == "ppo, longer" else 1)
    env = case.env(budget.worlds, deaf=deaf)
    make_team = runpy.run_path(str(ROOT / "examples" / "recurrent_ppo.py"))["Team"]
    team = make_team(env, seed, 1.0 if deaf else 0.9)  # a deaf critic would only mislead
    scores = np.array([mean for _, mean in team.train(env, steps, budget.entropy, budget.rate)])

    def tested(**options: Any) -> float:
        env = case.env(EPISODES, deaf=deaf, **options)
        for each in (TEST_SEED, None)[: 1 + bool(env.world.replays)]:
            rewards = team.play(env, each)[0]
        return np.hstack([paid.sum(axis=0) for paid in rewards.values()]).mean()

    yield player, tested(), [part.mean() for part in np.array_split(scores, POINTS)]
    for channel in ("muted", "replayed") * (player == "ppo" and case.task in TEAMS):
        yield f"ppo, {channel}", tested(channel=channel), ()


def unlearned(case: Case) -> Iterator[Score]:
    yield "random", held_out(case, at_random), ()
    yield "rule", held_out(case, RULES[case.task]), ()
    yield "rule, deaf", held_out(case, RULES[case.task], deaf=True), ()
    yield "constant", best_open_loop(case, steady=True), ()
    yield "rhythm", best_open_loop(case, steady=False), ()


def read(file: Path) -> dict[tuple[Case, str], dict[int, dict[str, str]]]:
    """By case and player, and then by seed."""
    table: dict = defaultdict(dict)
    for row in csv.DictReader(file.read_text().splitlines()):
        table[Case(row["task"], row["level"]), row["player"]][int(row["seed"])] = row
    return table


def record(file: Path, case: Case, player: str, seed: int, work: Iterator[Score]) -> None:
    """Do the work, unless this player's score is in the table."""
    if seed in read(file)[case, player]:
        return
    began, scores = time.process_time(), list(work)
    cpu_s = round(time.process_time() - began)
    with file.open("a", newline="") as out:
        csv.writer(out, lineterminator="\n").writerows(
            [*case, name, seed, f"{score:.3f}", cpu_s, " ".join(f"{x:.2f}" for x in curve)]
            for name, score, curve in scores
        )


def measure_case(file: Path, case: Case, longer: bool = False) -> None:
    record(file, case, "random", 0, unlearned(case))
    for seed in SEEDS if case.level in LEVELS else ():
        record(file, case, "ppo", seed, learned(case, seed, "ppo"))
    others = ["ppo, deaf"] * (case.level != "Discrete")  # level 2's has all of that one's choices
    for player in others + ["ppo, longer"] * (longer and case.level in ("2", "3")):
        record(file, case, player, SEEDS[0], learned(case, SEEDS[0], player))


def scores(table: dict, case: Case, *players: str) -> list[float]:
    return [float(row["score"]) for each in players for _, row in sorted(table[case, each].items())]


def share(table: dict, case: Case, score: Any) -> Any:
    """Of the way from random to the best hearing policy."""
    (random,), best = scores(table, case, "random"), max(scores(table, case, "rule", "ppo"))
    return (np.asarray(score, float) - random) / (best - random)


def show(table: dict) -> None:
    def cell(case: Case, player: str) -> str:
        return ", ".join(f"{x:.2f}" for x in scores(table, case, player))

    def shares(case: Case, found: list[float]) -> str:
        return ", ".join(str(round(100 * x)) for x in share(table, case, found))

    def print_table(head: list[str], rows: list[list[str]]) -> None:
        lines = [f"| {' | '.join(row)} |" for row in (["Task", "Level", *head], *rows)]
        print(lines[0], "|---" * (len(head) + 2) + "|", *lines[1:], "", sep="\n")

    done = [case for task in BUDGETS for case in cases(task) if table[case, "random"]]
    print_table(
        ["Random", "Rule", "PPO", "PPO, %", "Longer, %", *DEAF.values(), "Best deaf, %"],
        [
            [*case, *(cell(case, each) for each in ("random", "rule", "ppo"))]
            + [shares(case, scores(table, case, each)) for each in ("ppo", "ppo, longer")]
            + [cell(case, each) for each in DEAF]
            + [shares(case, [max(scores(table, case, *DEAF))])]
            for case in done
        ],
    )
    players = "random", "ppo", "ppo, muted", "ppo, replayed"
    print_table(
        ["Random", "PPO", "Muted", "Replayed"],
        [[*case, *(cell(case, each) for each in players)] for case in done if case.task in TEAMS],
    )


def draw(table: dict, file: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((10, 4.8), layout="constrained")
    panels = figure.subplots(2, 4, sharey=True).flat
    for axes, (task, budget) in zip(panels, BUDGETS.items(), strict=True):
        axes.set(title=task, ylim=(-10, 108), xlim=(0, budget.steps / 1e6))
        axes.spines[["top", "right"]].set_visible(False)
        axes.axhspan(30, 70, color="0.94")
        steps = (np.arange(POINTS) + 0.5) / POINTS * budget.steps / 1e6
        for level, colour in zip(LEVELS, ("#0072b2", "#e69f00", "#cc3311"), strict=True):
            for seed, row in table[(case := Case(task, level)), "ppo"].items():
                label = f"level {level}" if (task, seed) == ("Pulse", SEEDS[0]) else None
                curve = 100 * share(table, case, row["curve"].split())
                axes.plot(steps, curve, color=colour, linewidth=1.2, label=label)
    figure.supxlabel("millions of steps", size="medium")
    figure.supylabel("% of the way from random to the best", size="medium")
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    figure.savefig(file, dpi=90)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", type=str.title, help=", ".join(BUDGETS))
    parser.add_argument("--out", type=Path, default=ROOT / "docs" / "figures")
    parser.add_argument("--longer", action="store_true", help=f"also train {LONGER} times as long")
    given = parser.parse_args()
    if unknown := set(given.tasks) - set(BUDGETS):
        parser.error(f"there is no task {', '.join(unknown)}; use {', '.join(BUDGETS)}")
    file = given.out / "baselines.csv"
    if not file.exists():
        given.out.mkdir(parents=True, exist_ok=True)
        file.write_text("task,level,player,seed,score,cpu_s,curve\n")
    for task in given.tasks or BUDGETS:
        for case in cases(task):
            measure_case(file, case, given.longer)
    show(table := read(file))
    draw(table, file.with_suffix(".png"))
