"""The cue, the pick and the verdict, and a dictionary that fills in as episodes go by."""

import numpy as np
import pygame

from ...envs import World
from ...envs.drawing.colours import ALARM, GOLD, GOOD, PITCHES, QUIET, TEXT, WELL, Colour
from ...envs.drawing.pen import Pen
from .column import Column, heat_map
from .question import Questions

_PALETTE = np.array([WELL, QUIET, *PITCHES[2:]], np.uint8)  # a faint sound's pitch is not known
_TALLEST_ROW, _SHORTEST_ROW = 34, 12
_CLOCK = 110  # the room that the legend's clock takes


def _verdict(questions: Questions, cue: int) -> tuple[str, str, Colour]:
    """Its latest pick, the sign for that, and their colour."""
    if (pick := questions.picks[cue]) < 0:
        return "", "", QUIET
    right = pick == questions.task.right_pick(cue)
    return questions.task.word_for(pick), "✓" if right else "✗", GOOD if right else ALARM


def draw_banner(pen: Pen, frame: pygame.Rect, world: World, questions: Questions) -> None:
    cue, is_asked = questions.cue, world.tick >= world.answer_ticks.start
    speakers = ", ".join(k for k, each in world.scenario.speakers.items() if each.cue == cue)
    pick, sign, colour = _verdict(questions, cue)
    total = f"{questions.right.sum():,} of {questions.answers.sum():,} right"
    cells = [(f"episode {questions.episode:,}", f"cue {cue}", GOLD, speakers)]
    if len(questions.answering):
        title = "answer" if questions.task.yes_to else "pick"
        doing = "" if pick else "deciding" if is_asked else "listening"
        cells.append((title, pick or "…", TEXT, doing))
        verdict = f"{sign} {'right' if colour == GOOD else 'wrong'}" if pick else "…"
        cells.append(("verdict", verdict, colour, total))
    width = min(pen.px(128), frame.width // len(cells))
    card = pygame.Rect(0, 0, width * len(cells), pen.px(76))
    below_clock = frame.width < card.width + 2 * pen.px(_CLOCK)
    card.midtop = frame.centerx, frame.top + pen.px(52 if below_clock else 10)
    pen.card(card, 225)
    for k, (title, value, colour, note) in enumerate(cells):
        x, room = card.left + (k + 0.5) * width, width - pen.px(6)
        pen.text(title, (x, card.top + pen.px(7)), 11, QUIET, anchor="midtop", room=room)
        pen.text(value, (x, card.centery), 22, colour, anchor="center", bold=True, room=room)
        pen.text(note, (x, card.bottom - pen.px(7)), 11, QUIET, anchor="midbottom", room=room)


def draw_dictionary(column: Column, questions: Questions) -> None:
    pen, cues = column.pen, questions.cues
    if (most := int((column.room - 32) / _SHORTEST_ROW)) < 1:
        return
    column.heading("Each cue's latest sound", "its answer; right so far")
    first = np.clip(np.searchsorted(cues, questions.cue) - most // 2, 0, max(len(cues) - most, 0))
    height = min(int(column.room / min(len(cues), most)), _TALLEST_ROW)
    size = min(13, height - 1)
    for cue in cues[first : first + most].tolist():
        row, now = column.take(height), cue == questions.cue
        strip = pygame.Rect(row.left + pen.px(26), row.top, row.width - pen.px(122), 0)
        strip.height = row.height - pen.px(height / 7)
        at = strip.left - pen.px(7), strip.centery
        pen.text(str(cue), at, size, GOLD if now else TEXT, anchor="midright", bold=now)
        filled = questions.levels[cue, :, None] > np.linspace(1, 0, strip.height)
        heat_map(pen, strip, filled * np.maximum(questions.pitches[cue, :, None], 1), _PALETTE)
        if now:
            pygame.draw.rect(pen.canvas, GOLD, strip, 1)
            x = strip.left + round(questions.progress * (strip.width - 1))
            pen.canvas.fill(GOLD, (x, strip.top, 1, strip.height))
        pick, sign, colour = _verdict(questions, cue)
        at = strip.right + pen.px(8), strip.centery
        pen.text(f"{pick} {sign}", at, size, colour, anchor="midleft")
        if answers := questions.answers[cue]:
            share = f"{questions.right[cue] / answers:.0%}"
            pen.text(share, (row.right, strip.centery), min(size, 12), QUIET, anchor="midright")
