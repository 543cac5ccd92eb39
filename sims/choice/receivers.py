"""Who chooses, when it is not the default female."""

from pathlib import Path
from typing import Any

from ...agents.nets.brain import Brain
from ...agents.nets.recogniser import Recogniser, is_recogniser
from ...agents.species import SPECIES_FILES
from ...core.errors import InputError

_FEMALES = "animals.females"


def receiver_settings(source: str | Path | None, label: str | None) -> dict[str, Any]:
    """What makes the arena's females use a trained or an evolved brain."""
    brain = None if source is None else Brain.load(source)
    if brain and is_recogniser(brain):
        labels = Recogniser.load(brain).labels
        if label is None and len(labels) > 1:
            raise InputError(f"{source} knows {', '.join(labels):.200}; name hers with --label")
        hers = labels[0] if label is None else label
        return {f"{_FEMALES}.recogniser.file": str(source), f"{_FEMALES}.recogniser.label": hers}
    if label is not None:
        raise InputError("--label needs --brain, with a brain from `tungara train`")
    if not brain:
        return {}
    settings: dict[str, Any] = {f"{_FEMALES}.brain.file": str(source)}
    if not (actions := brain.architecture.outputs):  # a chooser's evolved traits
        return settings
    if "speed" not in actions:
        raise InputError(
            f"{source} can't walk to a speaker: its actions are {', '.join(actions)}. Evolve a "
            "brain with speed and turn, as `tungara evolve phonotaxis` does"
        )
    if (species := str(brain.extras.get("species"))) in SPECIES_FILES:
        return settings | {f"{_FEMALES}.species": species}  # whose ears and body it was made for
    ear = {key: brain.extras[key] for key in ("low_hz", "high_hz") if key in brain.extras}
    if bands := sum(name.startswith("level_") for name in brain.architecture.inputs):
        ear["bands"] = bands
    body = {"species": "critter", "reflexes": [], "reach_m": 0.1, "motor.control": "ideal"}
    body |= {"behaviour": "net", "parameters": {}}
    settings |= {f"{_FEMALES}.{key}": value for key, value in body.items()}
    return settings | {f"world.{key}": value for key, value in ear.items()}
