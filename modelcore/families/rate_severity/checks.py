"""Observed events beside those of new subjects simulated over the same follow-up."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from modelcore.common.arrays import ratio
from modelcore.common.types import Array, Tables
from modelcore.data.groups import EVERYONE
from modelcore.data.histories import Histories
from modelcore.diagnostics.bands import Summary, band_table, generators, stacked
from modelcore.diagnostics.binning import grouped
from modelcore.diagnostics.settings import CheckSettings
from modelcore.families.rate_severity.episodes import Episodes
from modelcore.families.rate_severity.model import EventFit
from modelcore.families.rate_severity.outcomes import Outcomes

_STEPS = 60


class EventChecks:
    """Tables `cumulative`, `first_event`, `counts` and `at_risk`. Their `x` is in days, or is the number of events."""

    def __init__(self, fit: EventFit, data: Histories, settings: CheckSettings) -> None:
        rows = fit.rows(data)
        if settings.stratify:
            rows = rows.select(rows.covariate(settings.stratify).notna().to_numpy())
        groups = (
            grouped(rows.covariate(settings.stratify))
            if settings.stratify
            else pd.Series(EVERYONE, rows.covariates.index, "category")
        )
        self._fit = fit
        self._seed = settings.seed
        self._groups = list(groups.cat.categories)
        self._group = groups.cat.codes.to_numpy(int)
        self._means = fit.predictors(fit.values, rows.covariates)
        self._spans = np.ascontiguousarray(rows.spans.to_numpy().T)
        self._episodes = Episodes(rows)
        self._entry = rows.spans.groupby("subject")["start"].min().to_numpy()
        self._end = rows.last_days
        self._days = np.linspace(0, self._end.max(), _STEPS + 1)
        self.count = settings.replicates
        self.per_second = 1 / (6e-7 * len(self._end) + 4e-4)

        observed = fit.outcomes(rows)
        counts, graded, _ = observed.counts(len(self._end))
        self._most = int(np.clip(np.quantile(counts, 0.98), 3, 20))
        self._graded = graded.sum() / max(counts.sum(), 1)  # simulated events are all graded
        self._observed = self._summary(observed, 1.0)

    def _by_group(self, subject: Array, place: Array, size: int) -> Array:
        return np.bincount(self._group[subject] * size + place, minlength=len(self._groups) * size).reshape(-1, size)

    def _summary(self, outcomes: Outcomes, graded: float) -> Summary:
        subject, days, severe = outcomes
        step, everyone = np.searchsorted(self._days, days), np.arange(len(self._end))
        kinds = [
            self._by_group(subject, step, _STEPS + 1),
            graded * self._by_group(subject[severe == 1], step[severe == 1], _STEPS + 1),
        ]
        first = outcomes.first_days(len(everyone))
        counts = self._by_group(
            everyone, np.minimum(np.bincount(subject, minlength=len(everyone)), self._most), self._most + 1
        )
        return {
            "cumulative": np.stack(kinds[: len(self._fit.terms)]).cumsum(axis=2),
            "first_event": np.array(
                [self._kaplan_meier(first, self._group == group) for group in range(len(self._groups))]
            ),
            "counts": ratio(counts, counts.sum(axis=1, keepdims=True)),
        }

    def _kaplan_meier(self, first: Array, members: Array) -> Array:
        """The share who have had an event by each day of the grid."""
        times, ties = np.unique(first[members & np.isfinite(first)], return_counts=True)
        left = np.sort(np.minimum(first, self._end)[members])
        at_risk = np.searchsorted(np.sort(self._entry[members]), times) - np.searchsorted(left, times)
        return (
            1 - np.r_[1, np.cumprod(1 - ties / np.maximum(at_risk, ties))][np.searchsorted(times, self._days, "right")]
        )

    def chunk(self, indices: range) -> Summary:
        return stacked([self._summary(self._replicate(each), self._graded) for each in generators(self._seed, indices)])

    def _replicate(self, generator: np.random.Generator) -> Outcomes:
        fit, values = self._fit, self._fit.values
        drawn = fit.draw(values, fit.with_effects(values, self._means, generator), self._episodes.spans, generator)
        return self._episodes.thinned(drawn, generator)

    def tables(self, chunks: Sequence[Summary]) -> Tables:
        over_time = {"group": self._groups, "x": list(self._days)}
        axes: dict[str, dict[str, Sequence]] = {
            "cumulative": {"events": ["All", "Severe"][: len(self._fit.terms)], **over_time},
            "first_event": dict(over_time),
            "counts": {"group": self._groups, "x": range(self._most + 1)},
        }
        tables = {
            name: band_table(self._observed[name], np.concatenate([chunk[name] for chunk in chunks]), labels)
            for name, labels in axes.items()
        }
        subject, start, stop = self._spans
        at_risk = [
            (
                name,
                day,
                (
                    (self._group[subject.astype(int)] == group)
                    & (start <= day)
                    & ((day < stop) | (day == stop) & (stop == self._end[subject.astype(int)]))
                ).sum(),
            )
            for group, name in enumerate(self._groups)
            for day in self._days[:: _STEPS // 5]
        ]
        return tables | {"at_risk": pd.DataFrame(at_risk, columns=["group", "x", "at_risk"])}
