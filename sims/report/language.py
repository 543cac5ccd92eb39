"""The dictionary of a task with cues, and the table of what was picked for each."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

import numpy as np

from ...agents.perception.senses import MAX_CUES
from ..folders.names import PICKS, cue_sound
from ..statistics import Table, where
from .folder import Folder
from .markup import clipped, element, figure
from .sound import player, read_excerpt, shaded, spectrogram, top_of_hz

_SOUND_S = 10
_RANGE_DB, _STEPS = 40, 300
_PICTURE = "display:block;width:100%;height:38px;margin:0;border-radius:4px"


def language(folder: Folder) -> Iterator[Element]:
    if "information_bits" not in folder.metrics:
        return
    if picks := folder.rows(PICKS, range(1, MAX_CUES + 1)):
        cues = dict.fromkeys(picks.columns["cue"].tolist())
        by_cue = {cue: where(picks.columns, cue=cue) for cue in cues}
        if heard := {cue: own for cue, own in by_cue.items() if folder.has(cue_sound(cue))}:
            yield _dictionary(folder, heard)
        yield _confusions(folder, by_cue)


def _name(folder: Folder, cue: int) -> str:
    speakers = folder.scenario.get("speakers", {})
    own = ", ".join(name for name, speaker in speakers.items() if speaker.get("cue") == cue)
    return clipped(f"cue {cue}{f': {own}' * bool(own)}", 28)


def _dictionary(folder: Folder, by_cue: dict[int, Table]) -> Element:
    read = [read_excerpt(folder.path / cue_sound(cue), (0, _SOUND_S)) for cue in by_cue]
    sounds, sr = [y[:, 0] for y, _ in read], read[0][1]
    high_hz, seconds = top_of_hz(sounds, sr), len(sounds[0]) / sr
    levels = _shades([_envelope_db(y) for y in sounds])
    spectra = _shades([spectrogram(y, sr, high_hz, (_STEPS, 64)) for y in sounds])
    titles = "", f"level, over {seconds:.3g} s", f"spectrogram, to {high_hz / 1000:.2g} kHz"
    rows = [element("tr", *(element("th", title) for title in (*titles, "play", "taken for")))]
    for (cue, own), y, level, spectrum in zip(by_cue.items(), sounds, levels, spectra, strict=True):
        usual = own["share"].argmax()
        taken = f"{own['pick'][usual]} {'✓' if own['right'][usual] else '✗'}"
        sound = player(y[:, None], sr, high_hz, gain=1)
        sound.set("style", "width:220px;height:34px;margin:0")
        cells = [
            element("th", _name(folder, cue), style="white-space:nowrap"),
            element("td", _outline(level), style="width:34%;min-width:120px"),
            element("td", shaded(spectrum, 38), style="width:34%;min-width:120px"),
            element("td", sound),
            element("td", f"{taken} {own['share'][usual]:.0%}"),
        ]
        rows.append(element("tr", *cells))
    caption = (
        "What reaches the listener, in one episode that was played again with each cue. Heights "
        f"and colours span {_RANGE_DB} dB. The last column is its commonest answer in many "
        "episodes. The sounds are cue-1.wav and on."
    )
    listed = element("div", element("table", *rows), style="overflow-x:auto;overflow-wrap:normal")
    return figure("Dictionary", listed, caption=caption, wide=True)


def _envelope_db(y: np.ndarray) -> np.ndarray:
    parts = np.array_split(np.square(y, dtype=float), min(_STEPS, len(y)))
    return 10 * np.log10([part.mean() + 1e-20 for part in parts])


def _shades(levels_db: list[np.ndarray]) -> list[np.ndarray]:
    """From 0 to 1, on one scale."""
    peak_db = max(-120, *(each.max() for each in levels_db))
    return [np.clip(1 + (each - peak_db) / _RANGE_DB, 0, 1) for each in levels_db]


def _outline(heights: np.ndarray) -> Element:
    points = " ".join(f"{x + 0.5},{100 - 96 * height:.0f}" for x, height in enumerate(heights))
    return element(
        "svg",
        element("polygon", points=f"0,100 {points} {len(heights)},100", fill="#1f6f8b"),
        viewBox=f"0 0 {len(heights)} 100",
        preserveAspectRatio="none",
        style=f"{_PICTURE};background:#f4f5f1",
    )


def _confusions(folder: Folder, by_cue: dict[int, Table]) -> Element:
    picks, centred = next(iter(by_cue.values()))["pick"], "text-align:center;padding:4px 2px"
    heads = (element("th", str(pick), style=centred) for pick in picks)
    rows = [element("tr", element("th", "answer:"), *heads)]
    for cue, own in by_cue.items():
        cells = [
            element(
                "td",
                f"{100 * share:.0f}" if share else "·",
                style=f"{centred};background:rgba({'60,170,110' if right else '230,90,70'},"
                f"{0.75 * share**0.6:.2f})",
            )
            for share, right in zip(own["share"], own["right"], strict=True)
        ]
        name = element("th", _name(folder, cue), style="white-space:nowrap;width:1%")
        rows.append(element("tr", name, *cells))
    answers = sum(int(own["answers"].sum()) for own in by_cue.values())
    caption = (
        f"Each cue's answers in percent, of {answers:,} in all. Green is right, and red is wrong. "
        f"This is {PICKS}."
    )
    listed = element("div", element("table", *rows), class_="scroll", style="max-height:none")
    return figure("Confusions", listed, caption=caption, wide=len(picks) > 12)
