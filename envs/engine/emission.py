"""The tick's first phase: every source sounds."""

import numpy as np

from ...agents.animal import ABSENT
from ...agents.body.voice import NEVER, begin_call, play_call, play_tone, read_frame
from ...agents.draws import Purpose, chance
from ...audio.frames import TONE
from ...core.jit import kernel
from ...core.lanes import WIDTH
from ...core.random import uniform
from ...core.records import Record
from .air import emit, ring_ticks
from .events import CALL, TONE_CALL, log
from .state import NO_LANDMARK, Mind, State, X, Y, landmark_cue


@kernel
def _is_triggered(state: State, world: int, group: Record, tick: int) -> bool:
    """By a call of the last tick, since other threads may yet be sounding those of this one."""
    first_slot, found = world * state.setup[0].sources, False
    for number in range(group.first_trigger, group.stop_trigger):
        found |= state.animals[first_slot + number].voice.began_tick == tick - 1
    return found and tick > 1  # one that has never called holds 0


@kernel
def _cue_speaker(state: State, world: int, speaker: Record, group: Record) -> None:
    """Set the next play by a trigger, or by the clock so that rounding to ticks never adds up."""
    voice, tick, tick_s = speaker.voice, state.worlds[world].tick, state.setup[0].tick_s
    late_s = group.jitter_s * uniform(chance(speaker, speaker.plays, Purpose.LATENESS))
    if speaker.plays >= group.plays:
        voice.next_tick = NEVER
    elif group.first_trigger < 0:
        start_s = speaker.traits.start_s + speaker.plays * speaker.traits.period_s
        voice.next_tick = max(round((start_s + late_s) / tick_s), tick)
    elif voice.next_tick == NEVER and tick * tick_s > speaker.traits.start_s:
        due_tick = tick - 1 + round((group.delay_s + late_s) / tick_s)
        if not voice.calling and _is_triggered(state, world, group, tick):
            voice.next_tick = due_tick


@kernel
def _come_in(state: State, clock: Record, speaker: Record, group: Record) -> bool:
    """Begin a speaker's first play part-way. False if that is in the pause after its sound.

    One draw serves a world's speakers, so that those with one period stay in step.
    """
    tick_s, voice = state.setup[0].tick_s, speaker.voice
    begin_call(speaker, group.repertoire, clock.tick)
    duration_s = state.bank.sounds[voice.sound].duration_s / voice.tempo
    skipped = clock.loop_ticks % max(round(max(speaker.traits.period_s, duration_s) / tick_s), 1)
    voice.began_tick -= skipped
    voice.next_tick = NEVER
    speaker.traits.start_s -= skipped * tick_s
    speaker.plays = 1
    return (skipped + 0.5) * tick_s < duration_s


@kernel
def _sound(state: State, world: int, number: int, slot: int, animal: Record, group: Record) -> bool:
    """Move one voice on by a tick. False once nothing of it is left in the air."""
    setup, tick = state.setup[0], state.worlds[world].tick
    voice, tallies = animal.voice, animal.tallies
    kind = -1
    if group.repertoire.first_sound == TONE:
        was_calling = voice.calling
        if play_tone(animal, tick):
            kind = TONE_CALL
        tallies.calls += voice.calling and not was_calling
    elif group.repertoire.first_sound >= 0:
        if group.mind == Mind.SPEAKER and animal.status != ABSENT:
            _cue_speaker(state, world, animal, group)
            first = group.repertoire.random_start and not animal.plays and tick >= voice.next_tick
            if first and _come_in(state, state.worlds[world], animal, group):
                kind = CALL
                tallies.calls += 1
        if play_call(animal, group.repertoire, state.bank, tick, setup.tick_s):
            kind = CALL
            tallies.calls += 1
            animal.plays += 1
    elif group.mind == Mind.REPLAY:
        frames = state.replay.frames
        frame = frames[world, tick % frames.shape[1], number - setup.replayed]
        state.places[world, X, number], state.places[world, Y, number] = frame.x_m, frame.y_m
        read_frame(voice, frame)
    if kind >= 0:
        log(state.events, state.places, world, number, slot, animal, tick, kind, voice.sound)
    if voice.calling:
        tallies.calling_s += setup.tick_s
        effort_s = voice.amplitude * voice.amplitude * setup.tick_s
        tallies.voice_s += effort_s
        tallies.voice_on_food_s += effort_s * animal.senses.food
    return emit(state.air, state.bank, slot, voice, tick)


@kernel
def sound_voices(state: State, world: int, first: int, stop: int) -> None:
    first_slot, sounding = world * state.setup[0].sources, 0
    for number in range(first, stop):
        animal, lane = state.animals[np.uintp(first_slot + number)], number & (WIDTH - 1)
        sounding = sounding if lane else 0
        if landmark_cue(state.setup[0], number) == NO_LANDMARK:
            group = state.groups[np.uintp(animal.group)]
            gone = animal.status == ABSENT and group.mind != Mind.REPLAY
            if not (gone and animal.voice.quiet_ticks >= ring_ticks(state.air)):
                sounding |= _sound(state, world, number, first_slot + number, animal, group) << lane
        if state.air.paths.shape[1]:
            state.air.sounding[np.uintp(world), np.uintp(number >> 4)] = sounding
