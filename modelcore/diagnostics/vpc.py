"""Visual predictive checks of a questionnaire model. One pass over each replicate serves them all."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from pydantic import Field

from modelcore.base import Array, Frozen
from modelcore.data.dataset import Dataset
from modelcore.diagnostics import kernels
from modelcore.diagnostics.bands import Summary, Tables, band_table, generators, ratio, stacked
from modelcore.diagnostics.binning import cells
from modelcore.diagnostics.exacerbations import EventRule, Exacerbations
from modelcore.irt.model import IrtFit
from modelcore.irt.totals import TotalRange

PERCENTILES = (2.5, 50.0, 97.5)


class CheckSettings(Frozen):
    against: str | None = None  # a numeric covariate, or else time
    stratify: str | None = None
    bins: int = Field(12, ge=1, le=40)
    replicates: int = Field(1000, ge=1, le=5000)
    seed: int = Field(0, ge=0)
    events: EventRule = EventRule()


class PredictiveChecks:
    def __init__(self, fit: IrtFit, data: Dataset, settings: CheckSettings) -> None:
        self._fit, self._settings = fit, settings
        self._rows = rows = fit.rows(data)
        self.count, self.per_second = settings.replicates, 1 / (1e-8 * rows.scores.size + 5e-4)
        positions = rows.covariate(settings.against) if settings.against else pd.Series(rows.days)
        self._cells = cells(positions, rows.covariate(settings.stratify) if settings.stratify else None, settings.bins)
        self._scores = sorted({score for item in fit.items for score in item.scores})
        self._range = TotalRange.of(fit.items)
        self._logit_totals = self._range.on_logit_scale(np.arange(self._range.lowest, self._range.highest + 1))

        # A total is missing where any answer is, which is the same rows in every replicate.
        self._complete = np.isfinite(rows.scores).all(axis=1)
        self._placed = np.flatnonzero(self._complete & (self._cells.of_row >= 0))
        self._cell = self._cells.of_row[self._placed]
        stays, self._stay, self._stay_sizes = np.unique(
            self._cell * len(rows.subject_ids) + rows.subject[self._placed], return_inverse=True, return_counts=True
        )
        self._stay_cell = stays // len(rows.subject_ids)

        codes = fit.codes(rows)
        self._events = Exacerbations(rows, settings.events, self._scaled(self._tally(codes)[2]))
        self._observed = self._summary(codes)

    def _tally(self, codes: Array) -> tuple[Array, Array, Array]:
        """Counts by [cell, item, score] and [cell, from, to], and each row's total."""
        size, count = self._cells.centres.size, len(self._scores)
        scores, transitions = np.zeros((size, len(codes), count)), np.zeros((size, count, count))
        totals = np.zeros(codes.shape[1])
        for index, item in enumerate(self._fit.items):
            own, places = np.array(item.scores, float), np.searchsorted(self._scores, item.scores)
            pairs = np.zeros((size, len(own) + 1, len(own)), np.int64)
            kernels.tally(codes[index], self._rows.previous_answers[index], self._cells.of_row, own, pairs, totals)
            scores[:, index, places] = pairs.sum(axis=1)
            transitions[:, places[:, None], places] += pairs[:, 1:]
        return scores, transitions, totals

    def _scaled(self, totals: Array) -> Array:
        scaled = np.full(len(totals), np.nan)
        scaled[self._complete] = self._logit_totals[totals[self._complete].astype(int) - self._range.lowest]
        return scaled

    def _summary(self, codes: Array) -> Summary:
        scores, transitions, totals = self._tally(codes)
        size, width = len(scores), len(self._logit_totals)
        placed = totals[self._placed]
        histogram = np.bincount(self._cell * width + placed.astype(int) - self._range.lowest, minlength=size * width)
        below = histogram.reshape(size, width).cumsum(axis=1)
        ranks = (below[:, None] < below[:, -1, None, None] * np.array(PERCENTILES)[:, None] / 100).sum(axis=2)
        squares = np.bincount(self._stay, placed**2) - np.bincount(self._stay, placed) ** 2 / self._stay_sizes
        within = ratio(*(np.bincount(self._stay_cell, part, size) for part in (squares, self._stay_sizes - 1)))
        return {
            "scores": ratio(scores.sum(axis=1), scores.sum(axis=(1, 2))[:, None]),
            "item_scores": ratio(scores, scores.sum(axis=2, keepdims=True)),
            "transitions": ratio(transitions, transitions.sum(axis=(1, 2), keepdims=True)),
            "totals": np.where(below[:, -1:] > 0, ranks + self._range.lowest, np.nan),
            "spread": np.sqrt(np.maximum(within, 0)),
            "exacerbations": self._events.shares(self._scaled(totals)),
        }

    def chunk(self, indices: range) -> Summary:
        replicates = self._fit.replicates(self._fit.values, self._rows, generators(self._settings.seed, indices))
        return stacked([self._summary(codes) for codes in replicates])

    def tables(self, chunks: Sequence[Summary]) -> Tables:
        groups, centres = self._cells.groups, self._cells.centres
        binned = {"group": groups, "bin": range(centres.shape[1])}
        axes: dict[str, dict[str, Sequence]] = {
            "scores": binned | {"score": self._scores},
            "item_scores": binned | {"item": [item.title for item in self._fit.items], "score": self._scores},
            "transitions": binned | {"from": self._scores, "to": self._scores},
            "totals": binned | {"percentile": PERCENTILES},
            "spread": binned,
            "exacerbations": {"group": self._events.groups, "x": list(self._events.days)},
        }
        tables = {}
        for name, labels in axes.items():
            table = band_table(self._observed[name], np.concatenate([chunk[name] for chunk in chunks]), labels)
            if "bin" in table:
                table.insert(
                    1, "x", centres[pd.Index(groups).get_indexer(table["group"]), table.pop("bin").to_numpy(int)]
                )
            tables[name] = table

        legal = [(item.title, score) for item in self._fit.items for score in item.scores]
        by_item = tables["item_scores"]
        tables["item_scores"] = by_item[pd.MultiIndex.from_frame(by_item[["item", "score"]]).isin(legal)]
        measures = ["observed", "lower", "median", "upper"]
        tables["logit_totals"] = tables["totals"].assign(
            **{name: self._range.on_logit_scale(tables["totals"][name]) for name in measures}
        )
        return tables
