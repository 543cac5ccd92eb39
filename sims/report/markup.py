"""The page's parts. They are trees, not strings, so users' text can never become markup."""

import base64
from collections.abc import Iterable, Mapping, Sequence
from typing import Any
from xml.etree.ElementTree import Element


def element(tag: str, *children: Element | str | None, **attributes: Any) -> Element:
    """In an attribute's name, _ stands for -, and is dropped from the end: `class_`."""
    node = Element(tag, {k.rstrip("_").replace("_", "-"): str(v) for k, v in attributes.items()})
    for child in children:
        if isinstance(child, Element):
            node.append(child)
        elif child and len(node):
            node[-1].tail = (node[-1].tail or "") + child
        elif child:
            node.text = (node.text or "") + child
    return node


def figure(
    title: str,
    *parts: Element | None,
    caption: str = "",
    legend: Mapping[str, str] | None = None,
    wide: bool = False,
) -> Element:
    """A panel. `legend` gives each name's colour. Two panels share a row, unless `wide`."""
    keys = [
        element("span", element("i", style=f"background:{colour}"), clipped(name, 60))
        for name, colour in (legend or {}).items()
    ]
    return element(
        "figure",
        element("h3", title),
        element("div", *keys, class_="legend") if keys else None,
        *parts,
        element("figcaption", caption) if caption else None,
        class_="wide" if wide else "half",
    )


def card(label: str, value: str, note: str = "") -> Element:
    parts = element("span", label), element("b", value), element("small", note)
    return element("div", *parts, class_="card")


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> Element:
    def row(tag: str, cells: Sequence[str]) -> Element:
        return element("tr", *(element(tag, clipped(cell, 300)) for cell in cells))

    lines = row("th", header), *(row("td", cells) for cells in rows)
    return element("div", element("table", *lines), class_="scroll")


def embedded(kind: str, data: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def clipped(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"
