"""A grid of small panels that share their axis titles and legend."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from components.figures.style import ACCENT, Colour, Figure, rgba, short, text

_TITLE, _TICKS, _FOOT, _HEAD = 26, 30, 34, 44  # pixels
_MOST_DOTS = 2000
_CAPTION = {"showarrow": False, "xref": "paper", "yref": "paper"}


def numbers(values: Any) -> list[float | None]:
    return [None if np.isnan(value) else round(value, 5) for value in np.asarray(values, float).tolist()]


def fewer_dots(rows: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """Evenly spaced rows, as many as a browser draws at once, and what to add to their name in the legend."""
    if len(rows) <= _MOST_DOTS:
        return rows, ""
    step = math.ceil(len(rows) / _MOST_DOTS)
    return rows.iloc[::step], f" (1 in {step} is drawn)"


def error_bars(centre: Any, lower: Any, upper: Any, colour: Colour, **look: float) -> dict[str, Any]:
    reach = {"array": numbers(upper - centre), "arrayminus": numbers(centre - lower)}
    return reach | {"color": rgba(colour), "width": 0} | look


def _twice(values: list[Any]) -> list[Any]:
    return [value for value in values for _ in range(2)]


def _axis(letter: str, panel: int) -> str:
    return f"{letter}{panel + 1}" if panel else letter


def _panel_height(rows: int, columns: int) -> int:
    """In pixels: the more panels, the smaller each."""
    if rows == 1:
        return 340 if columns < 4 else 240
    if columns < 3:
        return 240
    return 130 if columns < 5 else 96


def _most_x_ticks(columns: int) -> int:
    if columns == 1:
        return 12
    return 6 if columns < 5 else 4


class Panels:
    def __init__(
        self, titles: Sequence[Any], x_title: str, y_title: str, columns: int = 1, y_axis: dict[str, Any] | None = None,
        share_y: bool = True, share_x: bool = True, inner: int = 0,
    ) -> None:  # fmt: skip
        """`inner` is a panel's height in pixels, if not the one that suits their number."""
        columns = max(1, min(columns, len(titles)))
        rows = max(1, math.ceil(len(titles) / columns))
        inner = inner or _panel_height(rows, columns)
        pitch = _TITLE + inner + _TICKS  # pixels from one row to the next
        height = rows * pitch - _TICKS
        gap = 0.025 if share_y else 0.06  # between columns, as a share of the figure's width
        width = (1 + gap) / columns
        self._traces: list[dict[str, Any]] = []
        self._named: set[str] = set()
        below = {"text": text(x_title), "x": 0.5, "y": 0, "yanchor": "top", "yshift": -_TICKS}
        beside = {"text": text(y_title), "x": 0, "y": 0.5, "xanchor": "right", "xshift": -48, "textangle": -90}
        self.layout: dict[str, Any] = {
            "height": height + _HEAD + _TICKS + _FOOT,
            "margin": {"l": 72, "r": 16, "t": _HEAD, "b": _TICKS + _FOOT},
            "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom", "traceorder": "normal"},
            "showlegend": True,
            "annotations": [_CAPTION | below, _CAPTION | beside],
            "shapes": [],
        }
        x_ticks = _most_x_ticks(columns)
        y_ticks = 4 if inner < 200 else 8
        for index, title in enumerate(titles):
            row, column = divmod(index, columns)
            top, left = 1 - (row * pitch + _TITLE) / height, column * width
            x = {
                "domain": [left, min(left + width - gap, 1)],
                "anchor": _axis("y", index),
                "tickangle": 0,
                "nticks": x_ticks,
            }
            y = {"domain": [max(top - inner / height, 0), top], "anchor": _axis("x", index), "nticks": y_ticks}
            if share_x and index > 0:
                x["matches"] = "x"
            if share_y and index > 0:
                y |= {"matches": "y", "showticklabels": column == 0}
            self.layout |= {_axis("xaxis", index): x, _axis("yaxis", index): y | (y_axis or {})}
            if title:
                place = {"x": left, "y": top, "xanchor": "left", "yanchor": "bottom", "font": {"size": 12}}
                self.layout["annotations"].append(_CAPTION | place | {"text": short(title, 92 // columns)})

    def x_axis(self, panel: int) -> dict[str, Any]:
        return self.layout[_axis("xaxis", panel)]

    def y_axis(self, panel: int) -> dict[str, Any]:
        return self.layout[_axis("yaxis", panel)]

    def shape(self, panel: int, **shape: Any) -> None:
        """From the bottom of a panel to its top."""
        self.layout["shapes"].append(
            {"xref": _axis("x", panel), "yref": f"{_axis('y', panel)} domain", "y0": 0, "y1": 1} | shape
        )

    def level(self, panel: int, y: float, line: dict[str, Any]) -> None:
        """A horizontal line across a panel."""
        across = {"xref": f"{_axis('x', panel)} domain", "x0": 0, "x1": 1}
        self.shape(panel, type="line", yref=_axis("y", panel), y0=y, y1=y, line=line, **across)

    def add(self, panel: int, name: str | None, **trace: Any) -> None:
        """Traces of one name share an entry in the legend."""
        label = text(name or "")
        axes = {"xaxis": _axis("x", panel), "yaxis": _axis("y", panel)}
        entry = {"name": label, "legendgroup": label, "showlegend": name is not None and label not in self._named}
        self._named.add(label)
        self._traces.append({"type": "scatter"} | entry | axes | trace)

    def line(self, panel: int, name: str | None, x: Any, y: Any, colour: Colour | None = None, **style: Any) -> None:
        line = {"width": 2} | ({"color": rgba(colour)} if colour else {}) | style
        mode = "lines" if len(x) > 1 else "markers"
        self.add(panel, name, x=numbers(x), y=numbers(y), mode=mode, line=line, hoverinfo="x+y+name")

    def band(
        self, panel: int, name: str | None, x: Any, limits: pd.DataFrame, colour: Colour | None = None,
        steps: bool = False, **trace: Any,
    ) -> None:  # fmt: skip
        """Between the columns `lower` and `upper`. At a single position, it is a bar."""
        known = limits["lower"].notna().to_numpy()
        along, lower, upper = (numbers(np.asarray(values)[known]) for values in (x, limits["lower"], limits["upper"]))
        if steps:
            along, lower, upper = _twice(along)[1:], _twice(lower)[:-1], _twice(upper)[:-1]
        fill = rgba(colour or ACCENT, 0.22 if colour else 0.3)
        look = {"fill": "toself", "fillcolor": fill, "line": {"width": 12 if len(along) == 1 else 0.5, "color": fill}}
        if along:
            outline = {"x": along + along[::-1], "y": upper + lower[::-1]}
            self.add(panel, name, mode="lines", hoverinfo="skip", **outline, **look, **trace)

    def figure(self) -> Figure:
        bands_first = sorted(self._traces, key=lambda trace: "fill" not in trace)
        return {"data": bands_first, "layout": self.layout}
