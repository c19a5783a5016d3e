"""Visual predictive checks of a questionnaire model. One pass over each replicate serves them all."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from modelcore.common.arrays import ratio
from modelcore.common.types import Array, Tables
from modelcore.data.dataset import Dataset
from modelcore.diagnostics.bands import Summary, band_table, generators, stacked
from modelcore.diagnostics.binning import Cells, cells
from modelcore.diagnostics.settings import CheckSettings, EventRule
from modelcore.irt.checks import kernels
from modelcore.irt.checks.exacerbations import Exacerbations
from modelcore.irt.model import IrtFit
from modelcore.irt.totals import HundredScale

PERCENTILES = (2.5, 50.0, 97.5)
_MEASURES = ("observed", "lower", "median", "upper")


class _DomainChecks:
    def __init__(self, fit: IrtFit, domain: str, rows: Dataset, binned: Cells, events: EventRule | None) -> None:
        self._items = {index: item for index, item in enumerate(fit.items) if item.domain == domain}
        self._previous, self._cells = rows.previous_answers, binned
        self._scores = sorted({score for item in self._items.values() for score in item.scores})
        self._scale = HundredScale.of(fit.items_of(domain), rows)
        # A total is missing where any answer is, which is the same rows in every replicate.
        complete = np.isfinite(rows.scores[:, list(self._items)]).all(axis=1)
        self._placed = np.flatnonzero(complete & (binned.of_row >= 0))
        self._cell = binned.of_row[self._placed]
        stays, self._stay, self._stay_sizes = np.unique(
            self._cell * len(rows.subject_ids) + rows.subject[self._placed], return_inverse=True, return_counts=True
        )
        self._stay_cell = stays // len(rows.subject_ids)

        codes = fit.codes(rows)
        self._events = Exacerbations(rows, events, self._scale(self._tally(codes)[2])) if events else None
        self._observed = self.summary(codes)

    def _tally(self, codes: Array) -> tuple[Array, Array, Array]:
        """Counts by [cell, item, score] and [cell, from, to], and each row's total."""
        size, count = self._cells.centres.size, len(self._scores)
        scores = np.zeros((size, len(self._items), count))
        transitions = np.zeros((size, count, count))
        totals = np.zeros(codes.shape[1])
        for column, (index, item) in enumerate(self._items.items()):
            item_scores = np.array(item.scores, float)
            places = np.searchsorted(self._scores, item.scores)
            pairs = np.zeros((size, len(item_scores) + 1, len(item_scores)), np.int64)
            kernels.tally(codes[index], self._previous[index], self._cells.of_row, item_scores, pairs, totals)
            scores[:, column, places] = pairs.sum(axis=1)
            transitions[:, places[:, None], places] += pairs[:, 1:]
        return scores, transitions, totals

    def summary(self, codes: Array) -> Summary:
        scores, transitions, totals = self._tally(codes)
        size, width = len(scores), len(self._scale.totals)
        placed = totals[self._placed]
        histogram = np.bincount(self._cell * width + placed.astype(int) - self._scale.lowest, minlength=size * width)
        below = histogram.reshape(size, width).cumsum(axis=1)
        ranks = (below[:, None] < below[:, -1, None, None] * np.array(PERCENTILES)[:, None] / 100).sum(axis=2)
        squares = np.bincount(self._stay, placed**2) - np.bincount(self._stay, placed) ** 2 / self._stay_sizes
        within = ratio(*(np.bincount(self._stay_cell, part, size) for part in (squares, self._stay_sizes - 1)))
        by_group = scores.reshape(len(self._cells.groups), -1, *scores.shape[1:]).sum(axis=1)
        return {
            "scores": ratio(scores.sum(axis=1), scores.sum(axis=(1, 2))[:, None]),
            "item_scores": ratio(scores, scores.sum(axis=2, keepdims=True)),
            "proportions": ratio(by_group, by_group.sum(axis=2, keepdims=True)),
            "transitions": ratio(transitions, transitions.sum(axis=(1, 2), keepdims=True)),
            "totals": np.where(below[:, -1:] > 0, ranks + self._scale.lowest, np.nan),
            "spread": np.sqrt(np.maximum(within, 0)),
        } | ({"exacerbations": self._events.shares(self._scale(totals))} if self._events else {})

    def tables(self, simulated: Summary) -> Tables:
        groups, centres = self._cells.groups, self._cells.centres
        binned = {"group": groups, "bin": range(centres.shape[1])}
        answers: dict[str, Sequence] = {"item": [item.title for item in self._items.values()], "score": self._scores}
        axes: dict[str, dict[str, Sequence]] = {
            "scores": binned | {"score": self._scores},
            "item_scores": binned | answers,
            "proportions": {"group": groups, **answers},
            "transitions": binned | {"from": self._scores, "to": self._scores},
            "totals": binned | {"percentile": PERCENTILES},
            "spread": binned,
        }
        if self._events:
            axes["exacerbations"] = {"group": self._events.groups, "x": list(self._events.days)}
        legal = [(item.title, score) for item in self._items.values() for score in item.scores]
        tables = {}
        for name, labels in axes.items():
            table = band_table(self._observed[name], simulated[name], labels)
            if "bin" in table:
                group = pd.Index(groups).get_indexer(table["group"])
                table.insert(1, "x", centres[group, table.pop("bin").to_numpy(int)])
            tables[name] = (
                table[pd.MultiIndex.from_frame(table[["item", "score"]]).isin(legal)] if "item" in table else table
            )
        if self._events:
            totals = tables["totals"]
            tables["exacerbations"] = tables["exacerbations"].assign(scale=self._scale.name)
            tables["logit_totals"] = totals.assign(
                scale=self._scale.name, **{name: self._scale(totals[name]) for name in _MEASURES}
            )
        return tables


class PredictiveChecks:
    """Every table has a `domain` column, and `x` is in days or in the covariate's unit."""

    def __init__(self, fit: IrtFit, data: Dataset, settings: CheckSettings) -> None:
        self._fit, self._seed = fit, settings.seed
        self._rows = rows = fit.rows(data)
        self.count = settings.replicates
        self.per_second = 1 / (1e-8 * rows.scores.size + 5e-5 * len(fit.items))
        positions = rows.covariate(settings.against) if settings.against else pd.Series(rows.days)
        binned = cells(positions, rows.covariate(settings.stratify) if settings.stratify else None, settings.bins)
        events = settings.events if fit.has_symptom_events else None
        self._domains = {domain: _DomainChecks(fit, domain, rows, binned, events) for domain in fit.severities}

    def chunk(self, indices: range) -> list[Summary]:
        replicates = self._fit.replicates(self._fit.values, self._rows, generators(self._seed, indices))
        summaries = [[domain.summary(codes) for domain in self._domains.values()] for codes in replicates]
        return [stacked(of_domain) for of_domain in zip(*summaries, strict=True)]

    def tables(self, chunks: Sequence[list[Summary]]) -> Tables:
        parts = {
            domain: checks.tables({name: np.concatenate([chunk[name] for chunk in of_domain]) for name in of_domain[0]})
            for (domain, checks), of_domain in zip(self._domains.items(), zip(*chunks, strict=True), strict=True)
        }
        return {
            name: pd.concat([tables[name].assign(domain=domain) for domain, tables in parts.items()], ignore_index=True)
            for name in next(iter(parts.values()))
        }
