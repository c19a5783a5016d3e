"""MCMC draws."""

import numpy as np
import pandas as pd

from components.figures.panels import Panels
from components.figures.style import Figure, group_colours

_MOST_POINTS = 500


def trace_figure(draws: pd.DataFrame) -> Figure:
    """A panel for each parameter and a line for each chain, thinned for drawing."""
    chains = dict(iter(draws.groupby("chain")))
    colours = group_colours(list(chains))
    panels = Panels(list(draws), "Draw, after warm-up", "", 2, share_y=False, inner=110)
    for chain, own in chains.items():
        shown = own.iloc[:: int(np.ceil(len(own) / _MOST_POINTS))]
        for index, name in enumerate(draws):
            panels.line(
                index, f"Chain {chain}", shown.index.get_level_values("draw"), shown[name], colours[chain], width=0.8
            )
    return panels.figure()
