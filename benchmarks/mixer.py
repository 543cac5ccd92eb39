"""Callers mixed into two channels at 44.1 kHz over noise, beside real time."""

from importlib.resources import files

import numpy as np
from timing import Row, rates, show

from tungara.audio import Call, Medium, Mixer, PinkNoise, Utterance, to_power
from tungara.audio.frames import FRAME, MICROPHONE, SILENT, TONE
from tungara.audio.ground import Ground
from tungara.core.settings import read_toml

TICK_HZ, VOICES = 200, 16


def chorus(period_ticks: int, callers: int = 16, seconds: int = 10) -> np.ndarray:
    rng = np.random.default_rng(0)
    frames = np.zeros((seconds * TICK_HZ, callers), FRAME)
    frames["x_m"], frames["y_m"] = rng.uniform(0, 20, (2, callers))
    ticks = np.arange(len(frames))[:, None] + rng.integers(period_ticks, size=callers)
    frames["at_ticks"] = ticks % period_ticks
    frames["sound"] = np.where(frames["at_ticks"] < 85, np.arange(callers) % VOICES, SILENT)
    frames["tempo"], frames["power"] = 1, to_power(84)
    return frames


def swimming_tones() -> np.ndarray:
    frames = chorus(1)
    frames["sound"] = TONE
    frames["pitch_hz"] = np.random.default_rng(0).uniform(300, 3000, frames.shape)
    frames["x_m"] += 0.5 * np.arange(len(frames))[:, None] / TICK_HZ
    return frames


def compare(
    work: str, frames: np.ndarray, chunk_ticks: int, target: float = 100, ground: Ground = "water"
) -> Row:
    species = read_toml(str(files("tungara.agents") / "species" / "tungara-male.toml"))
    call = Call.model_validate(species["call"])
    sounds = [Utterance(call, 1, pitch) for pitch in np.linspace(0.9, 1.1, VOICES).tolist()]
    microphones = np.array([(9, 10, 0, 0), (11, 10, 0, 0)], MICROPHONE)

    def run() -> float:
        mixer = Mixer(
            sounds,
            Medium(ground=ground),
            tick_hz=TICK_HZ,
            sr=44_100,
            sources=frames.shape[1],
            channels=2,
            reach_m=30,
            noise=PinkNoise(200, 6400),
            noise_db=30,
        )
        for first in range(0, len(frames), chunk_ticks):
            mixer.mix(frames[first : first + chunk_ticks], microphones)
        return len(frames) / TICK_HZ

    return Row(work, "x real time", rates(run, rounds=3)[0], "real time", 1, target)


def measure() -> list[Row]:
    return [
        compare("mixing 16 túngara males", chorus(450), 200),
        compare("the same, 20 ms at a time", chorus(450), 4),
        compare("mixing 16 moving voices that never pause", swimming_tones(), 200),
        compare("mixing 16 túngara males on grass", chorus(450), 200, 20, "grass"),
        compare("mixing 16 túngara males in forest", chorus(450), 200, 20, "forest"),
        compare("mixing one male", chorus(450, 1), 200),
        compare("mixing 1,000 males", chorus(450, 1000, 2), 200, target=1),
    ]


if __name__ == "__main__":
    show(measure())
