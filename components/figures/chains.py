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
    for chain, chain_draws in chains.items():
        shown = chain_draws.iloc[:: int(np.ceil(len(chain_draws) / _MOST_POINTS))]
        draw_numbers = shown.index.get_level_values("draw")
        for index, name in enumerate(draws):
            panels.line(index, f"Chain {chain}", draw_numbers, shown[name], colours[chain], width=0.8)
    return panels.figure()
