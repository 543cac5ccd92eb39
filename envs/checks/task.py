"""What makes a task mean less than it seems to: a reward that nobody can earn, or a leaked cue."""

from collections.abc import Collection, Iterable, Iterator

import numpy as np

from ...audio.levels import to_db
from ..world import World

_LEAK_DB = 2.0
_OF_ANSWERS = "right right_s answer_error surprise_bits"


def task_notes(world: World) -> Iterator[str]:
    task = world.scenario.task
    paid = world.scenario.task_groups if task.sharing else world.needs.policy
    others = {*world.scenario.helpers, *(task.rewards or ())}
    paid = tuple(name for name in paid if name not in others)
    yield from vain_tallies(world, "task.reward", weighted(task.reward), paid)
    yield from vain_rewards(world, "task.rewards", task.rewards or {})
    yield from _missing_cues(world)
    yield from _level_leaks(world)


def weighted(reward: dict[str, float] | None) -> list[str]:
    return [tally for tally, weight in (reward or {}).items() if weight]


def vain_tallies(
    world: World, label: str, tallies: Iterable[str], groups: Collection[str] = ()
) -> Iterator[str]:
    """A note for each tally that stays 0 in all these groups. By default they are the task's."""
    scenario = world.scenario
    names = [name for name in groups or scenario.task_groups if scenario.animals[name].count]
    never = [dict(never_tallied(world, name)) for name in names]
    for tally in tallies:
        if never and all(tally in each for each in never):
            yield f"{label}: {tally} is always 0 for animals.{names[0]}, since {never[0][tally]}"


def vain_rewards(world: World, label: str, rewards: dict[str, dict[str, float]]) -> Iterator[str]:
    """The same, for each group's own reward."""
    for name, reward in rewards.items():
        for group, _, tally in (key.rpartition(".") for key in weighted(reward)):
            yield from vain_tallies(world, f"{label}.{name}", [tally], [group or name])


def never_tallied(world: World, name: str) -> Iterator[tuple[str, str]]:
    """Each tally that can't rise in a group, and why."""
    scenario, effects = world.scenario, world.cohorts[name].effects
    group, animals = scenario.animals[name], scenario.animals
    reached = [other for other in scenario.reached_by(name) if world.cohorts[other].count]
    seekers = [g for other, g in animals.items() if g.count and name in scenario.reached_by(other)]
    steered = any(change.steer for change in scenario.interventions)
    mute, answers = "calls" not in effects, "answers" in effects
    wanted = [other for other in reached if group.wants is None or other in group.wants]
    rules = [
        (mute and not steered, "calling_s voice_s calls voice_on_food_s", "they have no voice"),
        (not scenario.food.patches, "food_s voice_on_food_s", "food.patches is 0"),
        (group.control == "ideal", "tracking_error", 'motor.control is "ideal"'),
        (group.body.gait == "still", "distance_m effort_s tracking_error", 'body.gait is "still"'),
        (not wanted, "approach_m right_choices", "they reach nobody that `wants` names"),
        (not reached, "approach_m choices right_choices catches", "`reaches` names nobody there"),
        (group.predator, "choices right_choices", "a predator catches those that it reaches"),
        (not group.predator, "catches", "they are not predators"),
        (all(other.predator for other in seekers), "chosen", "no chooser reaches them"),
        (not any(other.predator for other in seekers), "caught", "no predator reaches them"),
        (not group.life, "ready_s matings offspring", "they have no life table"),
        ("judges" not in effects, "judged challenges", "they are not territorial"),
        (not answers, _OF_ANSWERS, "no answer or pick is among their actions"),
        (not scenario.task.cues, _OF_ANSWERS, "the task has no cues"),
    ]
    for applies, tallies, why in rules:
        yield from ((tally, why) for tally in tallies.split() if applies)


def _missing_cues(world: World) -> Iterator[str]:
    """As when `task.cues` is raised and the brains' lists are not, or a glimpse is too brief."""
    task, step_s = world.scenario.task, world.state.setup[0]["motor_s"]
    for name, group in world.scenario.animals.items():
        cohort = world.cohorts[name]
        picks = {action for action in cohort.outputs if action.startswith("pick_")}
        lacking = [k for k, on in enumerate(task.cues, 1) if on and f"pick_{k}" not in picks]
        if picks and lacking and not task.yes_to:
            yield (
                f"animals.{name}.brain.actions: they have no pick_{lacking[0]} to name that cue "
                'by; "picks" gives one for each cue'
            )
        if task.cues and task.cue_s and any(sense.startswith("cue_") for sense in cohort.senses):
            gap_s = max(step_s, 1 / cohort.extremes("activation_hz").min(initial=np.inf))
            if group.count and task.cue_s < gap_s * (1 - 1e-6):
                yield f"task.cue_s: animals.{name} look every {gap_s:.3g} s, and may miss the cue"


def _level_leaks(world: World) -> Iterator[str]:
    """Among cued trills that differ only in rate. A level is stated while sounding."""
    bank, alike = world.state.bank, dict[str, dict[str, float]]()
    for name, voice in zip(world.cohorts, world.state.groups["repertoire"], strict=False):
        speaker = world.scenario.speakers.get(name)
        notes = list(speaker.call.notes.values()) if speaker and speaker.call else []
        if speaker and speaker.cue and len(notes) == 1 and notes[0].pulse_hz:
            sound = bank.sounds[voice["first_sound"]]
            energy = np.sum(bank.bands[sound["row"] :][: sound["ticks"]])
            same = repr((speaker.level_db, notes[0].model_dump(exclude={"pulse_hz", "level_db"})))
            alike.setdefault(same, {})[name] = to_db(energy / sound["duration_s"])
    for levels_db in alike.values():
        quietest = min(levels_db, key=levels_db.__getitem__)
        for name, level_db in levels_db.items():
            if (more_db := level_db - levels_db[quietest]) > _LEAK_DB:
                yield (
                    f"speakers.{name} is {more_db:.1f} dB louder on average than "
                    f"speakers.{quietest}, which gives its cue away: gaps of 10 ms or less count "
                    "as sounding; lower its note's level_db by that much"
                )
