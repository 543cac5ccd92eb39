"""Settings that are valid, but that nothing in their scenario reads."""

import functools
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from pydantic import BaseModel

from ...agents.behaviours.base import parameters_of
from ...agents.perception.senses import WORK, work_for
from ...agents.reflexes import REFLEX_FOLDER
from ...agents.species import SPECIES_FILES, BrainSettings, Species
from ...agents.species.life_history import LifeSettings
from ...agents.traits import Distribution
from ...core.files import built_in
from ...core.settings import read_toml
from .aliases import usual_key
from .scenario import Scenario
from .schema import Group

# A scenario may hold these for another use: a brain to evolve, or what a policy would sense and do.
_KEPT_FOR_LATER = ("brain.senses", "brain.actions", "brain.hears_bands", "brain.hears_sides")
_OF_A_LANDMARK = ("", "landmark", "position_m", "height_m", "cue", "present")

Rule = tuple[bool, str, str]  # whether it applies, the keys or tables that it idles, and why


def idle_notes(scenario: Scenario) -> list[str]:
    """They name each idle setting that differs from its default, or from a built-in species'."""
    keys_by_reason: dict[str, list[str]] = {}
    for key, why in _reasons(scenario):
        if why:
            keys_by_reason.setdefault(why, []).append(key)
    return [no_effect(keys, why) for why, keys in keys_by_reason.items()]


def no_effect(keys: list[str], why: str) -> str:
    return f"{', '.join(keys)} {'have' if keys[1:] else 'has'} no effect, since {why}"


def unread_notes(keys: Collection[str], reasons: Mapping[str, str]) -> Iterator[str]:
    """On the dotted keys given to a command, and why it does not read some keys or tables."""
    rules = [(True, unread, why) for unread, why in reasons.items()]
    for why in reasons.values():
        if idle := [key for key in keys if _why(rules, key) == why]:
            yield no_effect(idle, why)


def why_idle(scenario: Scenario, key: str) -> str | None:
    """Why no value of a dotted key would change a run, if that is so."""
    table, name, own = [*usual_key(key).split(".", 2), "", ""][:3]
    if table == "speakers" and name in scenario.speakers and scenario.speakers[name].landmark:
        return None if own in _OF_A_LANDMARK else "a landmark is silent"
    if table != "animals" or name not in scenario.animals:
        return _why(list(_world_rules(scenario)), key)
    shape = " ".join(set(_brain_keys().split()) - {"brain.chooses", "brain.cut"})
    replaced = bool(scenario.animals[name].brain.file), shape, "brain.file replaces it"
    return _why([*_group_rules(scenario, name), replaced], own)


def idle_tables(scenario: Scenario, name: str) -> set[str]:
    """Those of a group in which nothing would be read."""
    keys = [key for idle, keys, _ in _group_rules(scenario, name) if idle for key in keys.split()]
    group = scenario.animals[name]
    tables = {key for key in keys if isinstance(getattr(group, key, None), BaseModel)}
    return tables - {"call", "q10"} | ({"brain"} if group.behaviour.kind else set())


def _reasons(scenario: Scenario) -> Iterator[tuple[str, str | None]]:
    """Each setting that is not as usual, and why it is idle."""
    for name, group in scenario.animals.items():
        rules = list(_group_rules(scenario, name))
        foreign = group.parameters.keys() - parameters_of(group.behaviour.kind).keys()
        changed = [key for key in _changed(group, _usual(group.species)) if key != "parameters"]
        changed += _changed(group.life, LifeSettings(), "life.") if group.life else ()
        for key in (*changed, *(f"parameters.{trait}" for trait in sorted(foreign))):
            yield f"animals.{name}.{key}", None if key in _KEPT_FOR_LATER else _why(rules, key)
    rules = list(_world_rules(scenario))
    for table in "world", "food", "task", "record":
        own = getattr(scenario, table)
        yield from ((key, _why(rules, key)) for key in _changed(own, type(own)(), f"{table}."))
    evolving = scenario.evolving_groups
    own_rewards = {*(scenario.task.rewards or ()), *(scenario.evolve.rewards or ())}
    if scenario.evolve.reward and own_rewards and own_rewards >= set(scenario.scored_groups):
        yield "evolve.reward", "each group has a reward of its own"
    for trait in scenario.evolve.traits if evolving else ():
        keys = {name: _key_of(scenario.animals[name], trait) for name in evolving}
        reasons = [why_idle(scenario, f"animals.{name}.{key}") for name, key in keys.items()]
        yield f"evolve.traits.{trait}", reasons[0] if all(reasons) else None


def _key_of(group: Group, trait: str) -> str:
    return group.trait_keys()[group.trait_name(trait)][0]


def _why(rules: list[Rule], key: str) -> str | None:
    for idle, keys, why in rules:
        if idle and any(f"{key}.".startswith(f"{each}.") for each in keys.split()):
            return why
    return None


def _world_rules(scenario: Scenario) -> Iterator[Rule]:
    world, food = scenario.world, scenario.food
    yield world.ground != "water", "world.bank_m", f'world.ground is "{world.ground}"'
    yield bool(world.noise_file), "world.noise_hz world.noise_edges", "world.noise_file is given"
    yield not food.patches, "food", "food.patches is 0"
    yield not food.sizes, "food.size_width", "all food is of one kind without food.sizes"
    yield not food.holds_j, "food.regrow_s", "food never runs out without food.holds_j"
    yield not scenario.task.cues, "task.cue_s task.answer_s task.pool", "the task has no cues"
    yield not scenario.living, "record.census_s", "no group has a life"


def _group_rules(scenario: Scenario, name: str) -> Iterator[Rule]:
    group = scenario.animals[name]
    read = {key for trait, (key, _) in group.trait_keys().items() if group.reads(trait)}
    is_tuned = bool(group.ears.sharpness_db or "sharpness_db" in _evolving(scenario, group))
    read |= {"size", "size_exponent"} if is_tuned else {"size"} if scenario.food.sizes else set()
    yield not is_tuned, "ears.tuned_hz", "ears.sharpness_db is 0"
    for applies, keys, why in _mind_rules(group):
        yield applies, " ".join(key for key in keys.split() if key not in read), why
    yield from _body_rules(group, scenario.world.ground == "water" and not scenario.world.bank_m)
    seeks, mates = bool(scenario.reached_by(name)), bool(group.life and group.life.mates)
    yield not (seeks or mates), "reach_m", "they approach nobody; give it to those who do"
    yield not seeks, "again again_s", "they choose and catch nobody"
    yield not group.predator, "life.catch_j", "they are not predators"
    yield not group.again, "again_s", "again is false"
    yield not scenario.food.patches, "energy.food_w", "food.patches is 0"


def _evolving(scenario: Scenario, group: Group) -> set[str]:
    return {*scenario.evolve.traits, *(group.life.traits if group.life else ())}


def _mind_rules(group: Group) -> Iterator[Rule]:
    """From the tables of senses and actions, and from what its behaviour's code names."""
    kind, why = group.behaviour.kind, f'their behaviour is "{group.behaviour}"'
    yield bool(kind), _brain_keys(), why
    keys = {name: key for name, (key, _) in group.trait_keys().items()}
    optional = [name for name, key in keys.items() if key.startswith("parameters.")]
    yield True, " ".join(keys[name] for name in optional if not group.reads(name)), why
    q10 = "" if group.reads("best_pulse_hz") else "q10"  # a listener's preferences warm too
    yield not group.reads("period_s"), f"period_s {q10 and 'q10.call_rate'}", why
    # What a brain's file or a reflex senses is not known here, but the built-in reflexes only look.
    unknown = group.brain.file or set(group.reflexes) - set(built_in(REFLEX_FOLDER, ".fll"))
    work = work_for(group.senses) | ({"looks"} if group.reflexes else set())
    for name, settings in () if unknown else WORK.items():
        yield name not in work, settings, why
    silent = (
        f"call variation {q10} level_db pitch tempo size size_exponent energy.voice_w free_voice"
    )
    yield bool(kind) and "calls" not in group.effects, silent, f"a {group.behaviour} never calls"
    yield bool(group.call), "free_voice", "they have a call"
    yield not group.call, f"tempo variation {q10}", "they have no call"
    yield "judges" not in group.effects, "energy.challenge_j", "they are not territorial"


def _body_rules(group: Group, swims: bool) -> Iterator[Rule]:
    body, control = group.body, group.motor.control
    moving = _keys_of("body", type(body), but="gait")
    yield body.gait == "still", f"{moving} motor energy.move_w", 'body.gait is "still"'
    yield body.gait != "hop", "body.hop_s", f'body.gait is "{body.gait}"'
    yield swims, "body.hop_s", "they swim everywhere; give world.bank_m"
    steering, why = (
        _keys_of("motor", type(group.motor), but="control"),
        f'motor.control is "{control}"',
    )
    yield control == "ideal", f"{steering} body.injury_s body.injured_strength", why
    yield control == "cmac", "motor.integral_gain", why
    yield control == "feedback", "motor.learning_per_s", why
    yield body.injured_strength == 1, "body.injury_s", "body.injured_strength is 1"


def _brain_keys() -> str:
    return _keys_of("brain", BrainSettings, but="file")  # a file can hold any group's traits


def _keys_of(table: str, kind: type[BaseModel], but: str) -> str:
    return " ".join(f"{table}.{key}" for key in kind.model_fields if key != but)


@functools.cache
def _usual(species: str) -> Species:
    """What a group's settings are compared with. A user's own species file is checked too."""
    path = SPECIES_FILES.get(species)
    return Species.model_validate(read_toml(path)) if path else Species()


def _changed(own: BaseModel, usual: BaseModel, path: str = "") -> Iterator[str]:
    for key, was in usual:
        value: Any = getattr(own, key)
        if isinstance(was, BaseModel) and not isinstance(was, Distribution) and value is not None:
            yield from _changed(value, was, f"{path}{key}.")
        elif value != was:
            yield path + key
