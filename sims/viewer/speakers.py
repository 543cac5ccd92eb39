"""Speakers that are dropped into a running world, and what they play."""

import itertools

import numpy as np

from ...agents.body.voice import CALL_OFF
from ...audio.calls import Call, Note
from ...audio.frames import TONE
from ...audio.levels import to_db
from ...audio.sounds import Utterance
from ...envs import Needs, Scenario, World
from ...envs.build.allocate import is_crowd
from ...envs.config.scenario import MAX_GROUPS
from ...envs.config.schema import Speaker

SPARES = 8
_BEEP = Call(notes={"beep": Note(duration_s=0.3, pitch_hz=1000)})
_SPARE = Speaker(call=_BEEP, level_db=-20, position_m=(0, 0), present=False)
_LONGEST_TONE_S, _SHORTEST_TONE_S, _TONE_POINTS = 1.5, 0.02, 60


def with_spare_speakers(scenario: Scenario, needs: Needs) -> Scenario:
    """Absent speakers, which hold slots. Draws go by name, so they change nothing else.

    A crowd gets none, since how its sound is pooled depends on where every slot is.
    """
    if is_crowd(scenario, needs):
        return scenario
    taken = {*scenario.animals, *scenario.speakers}
    names = (name for k in itertools.count(1) if (name := f"dropped-{k}") not in taken)
    room = min(SPARES, MAX_GROUPS - len(scenario.speakers))
    spares = dict.fromkeys(itertools.islice(names, room), _SPARE)
    return scenario.model_copy(update={"speakers": scenario.speakers | spares})


def spare_speakers(scenario: Scenario) -> list[str]:
    return [name for name, speaker in scenario.speakers.items() if speaker is _SPARE]


def typical_playback(world: World, preferred: int | None) -> Speaker:
    """The call of the preferred animal's species, or else of the first that has one, or a beep."""
    cohorts = [
        cohort
        for cohort in world.cohorts.values()
        if cohort.count and cohort.first < world.n_animals
    ]
    for cohort in sorted(
        cohorts, key=lambda cohort: preferred not in range(cohort.first, cohort.numbers.stop)
    ):
        if call := cohort.settings.call:
            traits = world.animals["traits"][0, cohort.numbers]
            level_db, period_s = traits["level_db"].mean(), traits["period_s"].mean()
            return _playing(call, level_db, period_s, tempo=cohort.speed_ups[1])
    return _playing(_BEEP, 80, 1.0)


def captured_call(world: World, number: int, sound: int) -> Speaker:
    """One call of an animal with a species' call, at its own pitch, speed and level."""
    said, traits = world.sounds[sound], world.animals["traits"][0, number]
    assert isinstance(said, Utterance)
    call, tempo = said.call.only(said.repeats), said.tempo * traits["tempo"]
    return _playing(call, traits["level_db"], traits["period_s"], said.pitch, tempo)


def captured_tone(world: World, number: int, frames: np.ndarray) -> Speaker | None:
    """The last call of a free voice among its (ticks,) frames, as one note."""
    floor, tick_hz = (
        CALL_OFF**2 * world.animals["voice"]["full_power"][0, number],
        world.ear.tick_hz,
    )
    sounding = (frames["sound"] == TONE) & (frames["power"] > floor)
    calls = np.flatnonzero(np.diff(sounding, prepend=False, append=False)).reshape(-1, 2)
    calls = calls[calls[:, 1] - calls[:, 0] >= _SHORTEST_TONE_S * tick_hz]
    if not len(calls):
        return None
    tone = frames[slice(*calls[-1])][-round(_LONGEST_TONE_S * tick_hz) :]
    shares = np.linspace(0, 1, int(np.clip(len(tone), 2, _TONE_POINTS)))
    points = tone[np.round(shares * (len(tone) - 1)).astype(int)]
    loudness = np.sqrt(points["power"] / points["power"].max())
    note = Note(
        duration_s=round(len(tone) / tick_hz, 4),
        pitch_hz=np.c_[shares, points["pitch_hz"].clip(20, 20_000)].round(3).tolist(),
        envelope=np.c_[shares, loudness].round(3).tolist(),
    )
    return _playing(Call(notes={"tone": note}), to_db(tone["power"].mean()), 2.0)


def _playing(
    call: Call, level_db: float, period_s: float, pitch: float = 1.0, tempo: float = 1.0
) -> Speaker:
    pitch, tempo = np.clip([pitch, tempo], 0.25, 4).round(4).tolist()
    longest_s = call.duration_s(call.variants()[-1][0]) / tempo
    return Speaker(
        call=call,
        level_db=round(float(np.clip(level_db, -20, 160)), 1),
        period_s=round(float(np.clip(period_s, 1.2 * longest_s + 0.01, 86_400)), 3),
        pitch=pitch,
        tempo=tempo,
        present=False,
    )
