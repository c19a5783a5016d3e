"""A grid of small panels that share their axis titles and legend."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from components.figures.style import ACCENT, Colour, Figure, rgba, short, text

_TITLE, _TICKS, _FOOT, _HEAD = 26, 30, 34, 44  # pixels


def numbers(values: Any) -> list[float | None]:
    return [None if np.isnan(value) else round(value, 5) for value in np.asarray(values, float).tolist()]


def _twice(values: list[Any]) -> list[Any]:
    return [value for value in values for _ in range(2)]


class Panels:
    def __init__(
        self, titles: Sequence[Any], x_title: str, y_title: str, columns: int = 1, y_axis: dict[str, Any] | None = None,
        share_y: bool = True,
    ) -> None:  # fmt: skip
        columns = max(1, min(columns, len(titles)))
        rows = max(1, -(-len(titles) // columns))
        inner = 340 if rows == 1 and columns < 4 else 240 if rows == 1 or columns < 3 else 130 if columns < 5 else 96
        height = rows * (_TITLE + inner + _TICKS) - _TICKS
        gap = 0.025 if share_y else 0.06
        width = (1 + gap) / columns
        self._traces: list[dict[str, Any]] = []
        self._named: set[str] = set()
        caption = {"showarrow": False, "xref": "paper", "yref": "paper"}
        self.layout: dict[str, Any] = {
            "height": height + _HEAD + _TICKS + _FOOT,
            "margin": {"l": 72, "r": 16, "t": _HEAD, "b": _TICKS + _FOOT},
            "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom", "traceorder": "normal"},
            "showlegend": True,
            "annotations": [
                caption | {"text": text(x_title), "x": 0.5, "y": 0, "yanchor": "top", "yshift": -_TICKS},
                caption
                | {"text": text(y_title), "x": 0, "y": 0.5, "xanchor": "right", "xshift": -48, "textangle": -90},
            ],
        }
        for index, title in enumerate(titles):
            row, column = divmod(index, columns)
            top, left, name = (
                1 - (row * (_TITLE + inner + _TICKS) + _TITLE) / height,
                column * width,
                self._suffix(index),
            )
            linked = {"matches": "y", "showticklabels": column == 0} if share_y and index else {}
            self.layout[f"xaxis{name}"] = {
                "domain": [left, min(left + width - gap, 1)],
                "anchor": f"y{name}",
                "tickangle": 0,
                "nticks": 12 if columns == 1 else 6 if columns < 5 else 4,
            }
            self.layout[f"yaxis{name}"] = (
                {"domain": [max(top - inner / height, 0), top], "anchor": f"x{name}", "nticks": 4 if inner < 200 else 8}
                | linked
                | (y_axis or {})
            )
            if index:
                self.layout[f"xaxis{name}"]["matches"] = "x"
            place = {"x": left, "y": top, "xanchor": "left", "yanchor": "bottom", "font": {"size": 12}}
            self.layout["annotations"].append(caption | place | {"text": short(title, 92 // columns)})

    @staticmethod
    def _suffix(panel: int) -> str:
        return str(panel + 1) if panel else ""

    def add(self, panel: int, name: str | None, **trace: Any) -> None:
        """Traces of one name share an entry in the legend."""
        shown = name is not None and name not in self._named
        self._named.add(name or "")
        axes = {"xaxis": f"x{self._suffix(panel)}", "yaxis": f"y{self._suffix(panel)}"}
        self._traces.append(
            {"type": "scatter", "name": text(name or ""), "legendgroup": text(name or ""), "showlegend": shown}
            | axes
            | trace
        )

    def line(self, panel: int, name: str | None, x: Any, y: Any, colour: Colour | None = None, **style: Any) -> None:
        line = {"width": 2} | ({"color": rgba(colour)} if colour else {}) | style
        mode = "lines" if len(x) > 1 else "markers"
        self.add(panel, name, x=numbers(x), y=numbers(y), mode=mode, line=line, hoverinfo="x+y+name")

    def band(
        self,
        panel: int,
        name: str | None,
        x: Any,
        limits: pd.DataFrame,
        colour: Colour | None = None,
        steps: bool = False,
        **trace: Any,
    ) -> None:
        """Between the columns `lower` and `upper`. At a single position, it is a bar."""
        known = limits["lower"].notna().to_numpy()
        along, lower, upper = (
            numbers(np.asarray(x)[known]),
            numbers(limits["lower"][known]),
            numbers(limits["upper"][known]),
        )
        if steps:
            along, lower, upper = _twice(along)[1:], _twice(lower)[:-1], _twice(upper)[:-1]
        fill = rgba(colour or ACCENT, 0.22 if colour else 0.3)
        edge = {"width": 12 if len(along) == 1 else 0.5, "color": fill}
        if along:
            self.add(
                panel,
                name,
                x=along + along[::-1],
                y=upper + lower[::-1],
                mode="lines",
                fill="toself",
                fillcolor=fill,
                line=edge,
                hoverinfo="skip",
                **trace,
            )

    def figure(self) -> Figure:
        bands_first = sorted(self._traces, key=lambda trace: "fill" not in trace)
        return {"data": bands_first, "layout": self.layout}
