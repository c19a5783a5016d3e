"""Subjects' random effects."""

import numpy as np
import pandas as pd

from components.figures.panels import Panels, fewer_dots, numbers
from components.figures.style import ACCENT, Figure, label_axis, rgba, text


def _panels(estimates: pd.DataFrame, x_title: str, y_title: str) -> Panels:
    columns = 3 if estimates.shape[1] == 3 else 2
    return Panels(list(estimates.columns), x_title, y_title, columns, share_y=False, share_x=False)


def histograms(estimates: pd.DataFrame) -> Figure:
    panels = _panels(estimates, "Subject's difference from the population", "Subjects")
    for index, (_, effects) in enumerate(estimates.items()):
        counts, edges = np.histogram(effects.round(6), min(30, max(5, round(len(effects) ** 0.5))))
        bars = {
            "x": numbers((edges[1:] + edges[:-1]) / 2),
            "y": numbers(counts),
            "marker": {"color": rgba(ACCENT, 0.75)},
        }
        panels.add(index, None, type="bar", hoverinfo="x+y", **bars)
    panels.layout["bargap"] = 0.06
    return panels.figure()


def against_covariate(estimates: pd.DataFrame, covariate: pd.Series) -> Figure:
    """A dot for each subject, and a line through the trend or the groups' means."""
    known = covariate.reindex(estimates.index).dropna()
    panels = _panels(estimates, str(covariate.name), "Subject's difference from the population")
    groups = list(known.cat.categories) if isinstance(known.dtype, pd.CategoricalDtype) else []
    x = (known.cat.codes if groups else known).to_numpy(float)
    places = pd.DataFrame({"x": x}, known.index)
    if groups:  # spread sideways, so that a group's dots do not hide each other
        places["x"] += np.random.default_rng(0).uniform(-0.18, 0.18, len(x))
    drawn, remark = fewer_dots(places)
    dots = {
        "mode": "markers",
        "marker": {"color": rgba(ACCENT, 0.55), "size": 6 if len(x) < 500 else 3},
        "text": [text(name) for name in drawn.index],
        "hoverinfo": "y+text",
    }
    for index, (_, effects) in enumerate(estimates.loc[known.index].items()):
        panels.add(index, f"Subject{remark}", x=numbers(drawn["x"]), y=numbers(effects[drawn.index]), **dots)
        if groups:
            for place, mean in effects.groupby(x).mean().items():
                panels.line(index, "Group mean", [place - 0.3, place + 0.3], [mean, mean])
            panels.x_axis(index).update(label_axis(groups), tickangle="auto")
        elif np.ptp(x) > 0:
            ends = np.array([x.min(), x.max()])
            panels.line(index, "Trend", ends, np.polynomial.Polynomial.fit(x, effects, 1)(ends))
    return panels.figure()
