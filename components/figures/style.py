"""The one look of every figure, and the one place where users' text is made safe for Plotly."""

import html
from collections.abc import Sequence
from typing import Any

import numpy as np

from modelcore.data.dataset import Item

Colour = tuple[int, int, int]
Figure = dict[str, Any]  # plain dicts: plotly's validating objects cost more than the numbers do

ACCENT: Colour = (21, 140, 160)
GREY: Colour = (134, 142, 150)
FONT = "system-ui, -apple-system, 'Segoe UI', Roboto, sans-serif"
# Blue through gold to red: in order, apart for colour-blind readers, and legible on light and dark.
_ORDERED = np.array([(61, 106, 214), (56, 170, 200), (204, 168, 22), (232, 108, 42), (194, 37, 92)])
_GROUPS: list[Colour] = [(0, 114, 178), (230, 134, 0), (0, 158, 115), (204, 121, 167), (86, 180, 233), (213, 94, 0)]


def text(value: Any) -> str:
    """Plotly renders some HTML in labels."""
    return html.escape(str(value), quote=False)


def short(value: Any, most: int = 34) -> str:
    label = str(value)
    return text(label if len(label) <= most else f"{label[: most - 1]}…")


def rgba(colour: Colour, opacity: float = 1) -> str:
    return f"rgba({colour[0]},{colour[1]},{colour[2]},{opacity})"


def ordered_colours(levels: Sequence[Any]) -> dict[Any, Colour]:
    places = np.linspace(0, len(_ORDERED) - 1, len(levels))
    red, green, blue = (
        np.interp(places, np.arange(len(_ORDERED)), channel).astype(int).tolist() for channel in _ORDERED.T
    )
    return dict(zip(levels, zip(red, green, blue, strict=True), strict=True))


def score_colours(items: Sequence[Item]) -> dict[int, Colour]:
    """By the questionnaire's whole range, so that a score has one colour in every view of every fit."""
    return ordered_colours(range(min(item.lowest for item in items), max(item.highest for item in items) + 1))


def group_colours(groups: Sequence[Any]) -> dict[Any, Colour]:
    return dict(zip(groups, _GROUPS, strict=False)) if len(groups) <= len(_GROUPS) else ordered_colours(groups)


def _template(ink: str, muted: str, grid: str, paper: str) -> dict[str, Any]:
    axis = {
        "gridcolor": grid,
        "linecolor": grid,
        "zerolinecolor": grid,
        "automargin": True,
        "tickfont": {"size": 11, "color": muted},
    }
    return {
        "layout": {
            "font": {"family": FONT, "size": 13, "color": ink},
            "paper_bgcolor": paper,
            "plot_bgcolor": paper,
            "colorway": [ink],
            "xaxis": axis,
            "yaxis": axis,
            "hoverlabel": {"namelength": -1},
        }
    }


TEMPLATES = {
    "light": _template(ink="#1f2933", muted="#5c6773", grid="#e9ecef", paper="#ffffff"),
    "dark": _template(ink="#e4e7eb", muted="#a6adb5", grid="#3b3b3b", paper="#242424"),
}


def label_axis(labels: list[str], downwards: bool = False) -> dict[str, Any]:
    """Positions 0, 1, … under their labels, which Plotly would merge if they were cut alike or read as numbers."""
    ticks = {"tickvals": list(range(len(labels))), "ticktext": [short(label) for label in labels]}
    first, last = -0.6, len(labels) - 0.4
    return ticks | {
        "range": [last, first] if downwards else [first, last],
        "zeroline": False,
        "ticklabeloverflow": "allow",  # or Plotly measures every label, which nearly doubles a redraw
        "tickfont": {"size": 12},
    }
