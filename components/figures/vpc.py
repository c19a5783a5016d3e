"""The visual predictive checks, each from its table of bands."""

from typing import Any

import pandas as pd

from components.figures.bands import PERCENT, band_figure, by_group
from components.figures.style import Colour, Figure, ordered_colours


def scores_figure(table: pd.DataFrame, x_title: str) -> Figure:
    panel = "Score " + table["score"].astype(str)
    columns = 3 if panel.nunique() <= 6 else 4
    return band_figure(
        table, panel, x_title, "Share of answers", columns=columns, y_axis=PERCENT, share_y=False, **by_group(table)
    )


def item_scores_figure(table: pd.DataFrame, x_title: str, colours: dict[Any, Colour]) -> Figure:
    groups = table["group"].nunique()
    table = table.iloc[pd.factorize(table["item"])[0].argsort(kind="stable")]
    panel = table["item"] if groups == 1 else table["group"] + ", " + table["item"]
    columns = 4 if 4 % groups == 0 else 3
    return band_figure(
        table,
        panel,
        x_title,
        "Share of answers",
        series="score",
        colours=colours,
        label="Score {}".format,
        columns=columns,
        y_axis=PERCENT,
    )


def transitions_figure(table: pd.DataFrame, x_title: str) -> Figure:
    panel = table["from"].astype(str) + " → " + table["to"].astype(str)
    scores = table["to"].nunique()
    columns = scores if scores <= 6 and table["from"].nunique() > 1 else 3
    return band_figure(
        table,
        panel,
        x_title,
        "Share of consecutive answers",
        columns=columns,
        y_axis=PERCENT,
        share_y=False,
        **by_group(table),
    )


def totals_figure(table: pd.DataFrame, x_title: str, y_title: str) -> Figure:
    colours = ordered_colours(sorted(table["percentile"].unique()))
    panel = (table["domain"] + ", " + table["group"]).str.removeprefix(", ")
    look: dict[str, Any] = {"series": "percentile", "colours": colours, "label": "{:g}th percentile".format}
    return band_figure(table, panel, x_title, y_title, columns=2, share_y=table["domain"].nunique() == 1, **look)


def spread_figure(table: pd.DataFrame, x_title: str) -> Figure:
    return band_figure(
        table,
        table["group"],
        x_title,
        "Within-subject SD of the total (raw points)",
        columns=2,
        y_axis={"rangemode": "tozero"},
    )
