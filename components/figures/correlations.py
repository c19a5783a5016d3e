"""Correlation matrices."""

import numpy as np
import pandas as pd

from components.figures.panels import numbers
from components.figures.style import Figure, label_axis, short

_DIVERGING = [[0, "rgb(61,106,214)"], [0.5, "rgb(247,247,247)"], [1, "rgb(214,72,42)"]]


def heatmap(table: pd.DataFrame, diagonal: str) -> Figure:
    """From a row for each pair: its two names, then `correlation`. `diagonal` says what stands on it."""
    titles = list(table.iloc[:, 0].unique())
    matrix = table["correlation"].to_numpy().reshape(len(titles), -1)
    size = len(titles)
    reach = max(0.3, float(np.nan_to_num(np.abs(matrix)).max()))
    roomy = size <= 18
    gap = 2 if roomy else 1
    rounded = [numbers(row.round(2) + 0.0) for row in matrix]  # adding zero turns −0.00 into 0.00
    hover = [[f"{short(a)}<br>{short(b) if a != b else diagonal}" for b in titles] for a in titles]
    trace = {
        "type": "heatmap", "z": rounded, "zmin": -reach, "zmax": reach,
        "colorscale": _DIVERGING, "xgap": gap, "ygap": gap, "text": hover, "hoverinfo": "text+z",
        "texttemplate": "%{z:.2f}" if roomy else "", "textfont": {"size": 10},
        "colorbar": {"title": {"text": "Correlation", "side": "right"}, "thickness": 12, "outlinewidth": 0},
    }  # fmt: skip
    outline = {"type": "rect", "line": {"color": "#868e96", "width": 1.5}}
    look = {"showgrid": False, "tickfont": {"size": 12 if roomy else 10}}
    layout = {
        "height": 190 + size * (30 if roomy else 16),
        "margin": {"l": 16, "r": 16, "t": 16, "b": 16},
        "xaxis": label_axis(titles) | look | {"tickangle": -45 if roomy else -90},
        "yaxis": label_axis(titles, downwards=True) | look,
        "shapes": [outline | {"x0": i - 0.5, "x1": i + 0.5, "y0": i - 0.5, "y1": i + 0.5} for i in range(size)],
    }
    return {"data": [trace], "layout": layout}
