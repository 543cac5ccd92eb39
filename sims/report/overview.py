"""What every report has: its title, its headline numbers, and all its numbers and settings."""

import json
import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from ...envs.config.saving import SCENARIO
from ..folders import condition_name, scored_groups
from ..statistics import number
from .folder import Folder
from .lives import living_groups
from .markup import card, clipped, counted, element, table
from .wording import setting_label

_MOST_CARDS, _MOST_CHARACTERS = 12, 60_000
_KINDS = {
    "cells": "Sweep",
    "experiment": "Experiment",
    "generations": "Evolution",
    "ranking": "Fit",
    "recordings": "Chorus",
}
_COUNTS = {
    "generations": "generation",
    "worlds": "world",
    "calls": "call",
    "recordings": "recording",
    "seeds": "replicate",
    "conditions": "condition",
    "replicates": "replicate",
    "trials": "trial",
}
_TALLIES = {
    "right": "share of answers",
    "food_s": "seconds each",
    "catches": "each",
    "challenges": "each",
    "choices": "each",
}
_CONTROLS = {"starting": "the starting animals", "muted": "with all others muted"}
_BULKY = (
    "format",
    "metrics",
    "phase_counts",
    "lags",
    "phase_response",
    "failures",
    "notes",
    "description",
)


def kind_of(folder: Folder) -> str:
    return next((kind for key, kind in _KINDS.items() if key in folder.summary), "Run")


def title_of(folder: Folder) -> str:
    description = folder.summary.get("description") or folder.scenario.get("description")
    return clipped(description or kind_of(folder), 300)


def heading(folder: Folder) -> Element:
    summary, kind = folder.summary, kind_of(folder)
    groups = [] if "trials" in summary else list(folder.scenario.get("animals", {}).items())[:6]
    facts = [
        f"{'up to ' * ('life' in group)}{group['count']:,} {name}"
        for name, group in groups
        if group.get("count")
    ]
    facts += [f"{count:,} {name}" for name, count in list(summary.get("callers", {}).items())[:6]]
    facts += [f"{summary['seconds']:,.6g} s"] if "seconds" in summary else []
    facts += [counted(summary[key], noun) for key, noun in _COUNTS.items() if key in summary]
    facts += [f"seed {summary['seed']}"] if "seed" in summary else []
    notes = list(summary.get("notes", ()))[:20]
    if not summary.get("complete", True):
        notes.insert(0, f"This {kind.lower()} is not complete. The figures are of what there is.")
    return element(
        "header",
        element("p", f"tungara · {kind} {summary.get('experiment', '')}", class_="kind"),
        element("h1", title_of(folder)),
        element("p", " · ".join(facts)),
        *(element("p", clipped(note, 500), class_="note") for note in notes),
    )


def headlines(folder: Folder) -> Element:
    kind, summary, metrics = kind_of(folder), folder.summary, folder.metrics
    if kind == "Sweep":
        cards = [card("cells finished", f"{summary['finished']:,}", f"of {summary['cells']:,}")]
        for key, labels in summary["vary"].items():
            cards.append(
                card(
                    setting_label(key),
                    counted(len(labels), "value"),
                    clipped(", ".join(labels), 80),
                )
            )
    elif kind == "Experiment":
        names = [name for name in metrics if not name.endswith((".ci_low", ".ci_high"))]
        cards = [card(_spoken(n), number(metrics[n]), _interval(metrics, n)) for n in names]
    else:
        cards = [*_scores(folder), *_information(metrics), *_group_cards(metrics)]
    if kind == "Experiment" and len(cards) > _MOST_CARDS:
        more = f"{len(cards) - _MOST_CARDS + 1} more"
        cards[_MOST_CARDS - 1] = card("and", more, "under All the numbers")
    return element("div", *cards[:_MOST_CARDS], class_="cards")


def details(folder: Folder) -> Iterator[Element]:
    metrics = folder.metrics
    if kind_of(folder) == "Experiment":
        names = [name for name in metrics if not name.endswith((".ci_low", ".ci_high"))]
        rows = [[name, number(metrics[name]), _interval(metrics, name)] for name in names]
        yield _folded("All the numbers", table(["", "mean", "95% interval"], rows))
    elif kind_of(folder) != "Fit" and (groups := _by_group(metrics)):
        measures = dict.fromkeys(key for own in groups.values() for key in own if own[key])
        rows = [[key, *(number(own.get(key)) for own in groups.values())] for key in measures]
        yield _folded("All the numbers, as means over animals", table(["", *groups], rows))
    about = {key: value for key, value in folder.summary.items() if key not in _BULKY}
    text = "\n".join(f"{key}: {json.dumps(x, ensure_ascii=False)}" for key, x in about.items())
    for name in SCENARIO, condition_name(1):
        if folder.has(name):
            with (folder.path / name).open(encoding="utf-8") as file:
                text += f"\n\n# {name}\n{file.read(_MOST_CHARACTERS)}"
    yield _folded("Settings", element("pre", clipped(text, _MOST_CHARACTERS)))


def _folded(title: str, content: Element) -> Element:
    return element("details", element("summary", title), content)


def _spoken(name: str) -> str:
    """The first dot that is no decimal point becomes a colon."""
    return re.sub(r"(?<!\d)\.|\.(?!\d)", ": ", name, count=1).replace("_", " ")


def _interval(metrics: dict[str, float], name: str) -> str:
    low, high = (number(metrics.get(f"{name}.ci_{end}")) for end in ("low", "high"))
    return f"{low} to {high}" if low else ""


def _by_group(metrics: dict[str, float]) -> dict[str, dict[str, float]]:
    groups: dict[str, dict[str, float]] = {}
    for name, value in metrics.items():
        group, dot, key = name.rpartition(".")
        if dot:
            groups.setdefault(group, {})[key] = value
    return groups


def _scores(folder: Folder) -> Iterator[Element]:
    summary, metrics = folder.summary, folder.metrics
    if "muted_score" in metrics:
        key = "fitness" if folder.scenario.get("evolve", {}).get("fitness") else "score"
        episodes = counted(summary["test_episodes"], "fresh episode")
        for group in scored_groups(metrics):
            who = _spoken(group)
            yield card(f"{who}champion's {key}", number(metrics[group + key]), f"on {episodes}")
            for control, title in _CONTROLS.items():
                value = number(metrics.get(f"{group}{control}_{key}"))
                yield card(who + title, value, "on the same episodes")
        for name, value in summary.get("traits", {}).items():
            yield card(_spoken(name), number(value), "evolved")
    elif not living_groups(folder):
        task = folder.scenario.get("task", {})
        rewards = task.get("rewards", {})
        for group in scored_groups(metrics):
            usual = task.get("reward") or (not group and next(iter(rewards.values()), None))
            if reward := rewards.get(group[:-1], usual):
                value = number(metrics.get(name := f"{group}score"))
                yield card(_spoken(name), value, f"from {', '.join(reward)}")


def _information(metrics: dict[str, float]) -> Iterator[Element]:
    if "information_bits" in metrics:
        note = f"of the cue's {metrics['cue_bits']:.2f}; muted, "
        note += f"{metrics['muted_information_bits']:.2f}"
        yield card("information sent", f"{metrics['information_bits']:.2f} bits", note)


def _group_cards(metrics: dict[str, float]) -> Iterator[Element]:
    for group, own in _by_group(metrics).items():
        if "alive" in own:
            yield card(f"{group}: alive", number(own["alive"]), f"of {number(own['born'])} in all")
        if "generation" in own:
            yield card(f"{group}: generation", number(own["generation"]), "mean of the living")
        if own.get("call_rate_hz"):
            yield card(f"{group}: call rate", number(own["call_rate_hz"]), "a second, each")
        if "overlap" in own:
            chance = f"{own['overlap_chance']:.0%} by chance"
            yield card(f"{group}: overlap", f"{own['overlap']:.0%}", chance)
        if "phase_deg" in own:
            locking = own["phase_locking"]
            mean = f"{round(own['phase_deg']) % 360}°" if locking >= 0.1 else "mixed"
            yield card(f"{group}: phase", mean, f"locking {locking:.2f}")
        if "choice_latency_s" in own:
            chose = f"restricted mean; {own['chose_share']:.0%} chose"
            yield card(f"{group}: latency", f"{number(own['choice_latency_s'])} s", chose)
        if "mating_success" in own:
            mated = f"{own['mated_share']:.0%} had any" if "mated_share" in own else ""
            yield card(f"{group}: times chosen", number(own["mating_success"]), mated)
        for key, label in _TALLIES.items():
            if own.get(key):
                yield card(f"{group}: {key.removesuffix('_s')}", number(own[key]), label)
