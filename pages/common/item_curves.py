"""Item characteristic curves, with the observed shares over a single item's where there are data."""

from typing import Any

import numpy as np
import pandas as pd

import modelcore
from components import view
from components.figures.items import curves_figure
from modelcore.irt.curves import CurveKind
from modelcore.irt.items import FittedItem
from modelcore.irt.patients import observed_shares
from pages.common.selection import Selected


def curves_content(selected: Selected, items: list[FittedItem], kind: CurveKind) -> dict[str, Any]:
    fit, observed = selected.fit, None
    table = pd.concat([modelcore.item_curves(fit, item.name, kind, 81 if len(items) == 1 else 41) for item in items])
    if len(items) == 1 and kind == "category" and selected.data:
        observed = observed_shares(fit, selected.data, items[0].name, selected.estimates)
    low, high = fit.severities[items[0].domain].at_percentile(fit.values, np.array([2.5, 97.5]))
    figure = curves_figure(table, kind, selected.score_colours, (low, high), observed)
    if observed is None:
        return view.content(table, figure)
    note = "Dots are the observed shares, in groups of answers of like estimated severity."
    return view.content(pd.concat([table, observed.assign(item=items[0].title)]), figure, note)
