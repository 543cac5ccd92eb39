"""A mixer with a world's sounds, air and noise."""

from collections.abc import Sequence

from ..audio.mixer import Mixer
from ..audio.sounds import Sound
from .build.outdoors import heights_of, medium_of, noise_of
from .world import World


def mixer_of(
    world: World,
    channels: int | Sequence[float],
    sr: int,
    first_tick: int = 0,
    sounds: Sequence[Sound] | None = None,
    index: int = 0,
    seed: int | None = None,
) -> Mixer:
    """For the world `index`, with so many microphones on the ground, or one at each height."""
    settings = world.scenario.world
    heights_m = [0.0] * channels if isinstance(channels, int) else channels
    return Mixer(
        world.sounds if sounds is None else sounds,
        medium_of(settings),
        tick_hz=settings.tick_hz,
        sr=sr,
        sources=world.sources.shape[1],
        channels=len(heights_m),
        reach_m=settings.diagonal_m,
        heights_m=heights_of(world.scenario),
        microphone_heights_m=heights_m,
        noise=noise_of(settings),
        noise_db=settings.noise_db,
        noise_start=int(world.loop_ticks[index]) + first_tick,
        seed=world.seed if seed is None else seed,
    )
