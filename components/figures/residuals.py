"""The residual correlation heatmap."""

import numpy as np
import pandas as pd

from components.figures.items import label_axis
from components.figures.panels import numbers
from components.figures.style import Figure, short

_DIVERGING = [[0, "rgb(61,106,214)"], [0.5, "rgb(247,247,247)"], [1, "rgb(214,72,42)"]]


def heatmap(table: pd.DataFrame) -> Figure:
    titles = list(table["item"].unique())
    matrix, size = table["correlation"].to_numpy().reshape(len(titles), -1), len(titles)
    reach = max(0.3, float(np.nan_to_num(np.abs(matrix)).max()))
    hover = [[f"{short(a)}<br>{short(b) if a != b else 'lag 1, simulated − observed'}" for b in titles] for a in titles]
    trace = {
        "type": "heatmap", "z": [numbers(row.round(2) + 0.0) for row in matrix], "zmin": -reach, "zmax": reach,
        "colorscale": _DIVERGING, "xgap": 2, "ygap": 2, "text": hover, "hoverinfo": "text+z",
        "texttemplate": "%{z:.2f}" if size <= 18 else "", "textfont": {"size": 10},
        "colorbar": {"title": {"text": "Correlation", "side": "right"}, "thickness": 12, "len": 0.6, "outlinewidth": 0},
    }  # fmt: skip
    outline = {"type": "rect", "line": {"color": "#868e96", "width": 1.5}}
    axis = label_axis(titles) | {"showgrid": False}
    layout = {
        "height": 190 + size * (30 if size <= 18 else 17),
        "margin": {"l": 16, "r": 16, "t": 16, "b": 16},
        "xaxis": axis | {"tickangle": -45},
        "yaxis": axis | {"range": [size - 0.4, -0.6]},
        "shapes": [outline | {"x0": i - 0.5, "x1": i + 0.5, "y0": i - 0.5, "y1": i + 0.5} for i in range(size)],
    }
    return {"data": [trace], "layout": layout}
