"""Settings for tests of what is heard."""

PERFECT_EARS = {"threshold_db": -20, "jitter_db": 0, "side_db": 0}


def speaker(name, position_m, **settings):
    settings |= {"position_m": position_m}
    return {f"speakers.{name}.{key}": value for key, value in settings.items()}


def caller(species, position_m, **settings):
    settings |= {"species": species, "positions_m": [position_m], "body.gait": "still"}
    return {f"animals.{species}.{key}": value for key, value in settings.items()}
