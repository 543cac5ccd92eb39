"""Whether a brain file suits the group that it is given to."""

from collections.abc import Iterator

from ...agents.nets.brain import Brain
from ...agents.nets.recogniser import TICK_HZ, is_recogniser
from ...core.errors import InputError
from .scenario import Scenario


def check_fit(scenario: Scenario, name: str, brain: Brain, file: str) -> None:
    refuse_recogniser(brain, file)
    for fault in (*_ear_faults(scenario, brain), *_role_faults(scenario, name, brain)):
        raise InputError(f"{file} doesn't fit animals.{name}: {fault}")


def refuse_recogniser(brain: Brain, file: str) -> None:
    if is_recogniser(brain):
        raise InputError(
            f"{file} names calls, and can't steer a body; give it to a group of choosers, with "
            f"animals.GROUP.recogniser.file={file} and animals.GROUP.recogniser.label=LABEL"
        )


def check_recogniser(scenario: Scenario, name: str, file: str) -> None:
    faults = list(_ear_faults(scenario, Brain.load(file)))
    if scenario.animals[name].activation_hz != TICK_HZ:
        faults.append(f"its delays are made for one rate; set their activation_hz = {TICK_HZ:g}")
    if name in scenario.living and "activation_hz" in scenario.living[name].traits:
        faults.append("its delays are made for one rate; take activation_hz out of life.traits")
    if scenario.animals[name].brain.file:
        faults.append("they also have a brain.file; remove one")
    for fault in faults:
        raise InputError(f"{file} doesn't fit animals.{name}: {fault}")


def _ear_faults(scenario: Scenario, brain: Brain) -> Iterator[str]:
    world, inputs = scenario.world, brain.architecture.inputs
    heard = sum(name.startswith("level_") for name in inputs)
    if heard not in (0, world.bands) and all(f"level_{k + 1}" in inputs for k in range(heard)):
        yield f"it hears {heard} bands and this world has {world.bands}; set world.bands = {heard}"
    for end in "low_hz", "high_hz":
        own = brain.extras.get(end)
        if heard and isinstance(own, float) and own != getattr(world, end):
            yield (
                f"its bands have {end} = {own:g} and this world's have {getattr(world, end):g}; "
                f"set world.{end} = {own:g}"
            )


def _role_faults(scenario: Scenario, name: str, brain: Brain) -> Iterator[str]:
    group, architecture = scenario.animals[name], brain.architecture
    if group.behaviour != "net":
        if architecture.outputs:
            yield f"it is a net, and they follow the rule of a {group.behaviour}"
        return
    if not architecture.outputs:
        yield "it holds traits but no net"
    if "group" not in brain.extras:  # a hand-written brain may do as little as it likes
        return
    for sense in architecture.inputs:
        if sense.startswith("cue_") and sense not in _cue_senses(scenario):
            yield f"it senses {sense}, and this task has {len(scenario.task.cues)} cues"
    for sense in group.brain.senses_for(len(scenario.task.cues)):
        if sense in _cue_senses(scenario) and sense not in architecture.inputs:
            yield f"they must sense {sense}, and it doesn't"
    wanted = group.brain.actions_for(len(scenario.task.cues))
    lacking = [action for action in wanted if action not in architecture.outputs]
    stated = "actions" in group.brain.model_fields_set
    if any(a.startswith(("answer", "pick")) for a in lacking) or (stated and lacking == [*wanted]):
        yield f"its actions are {', '.join(architecture.outputs)}; they need {', '.join(lacking)}"


def _cue_senses(scenario: Scenario) -> list[str]:
    return [f"cue_{k + 1}" for k in range(len(scenario.task.cues))]
