"""The two responses of event histories. Each has one row for each subject."""

from typing import NamedTuple

import numpy as np

from modelcore.common.types import DAYS_A_YEAR, Array
from modelcore.data.histories import Histories
from modelcore.families.rate_severity.hazards import Baseline
from modelcore.families.rate_severity.outcomes import Outcomes
from modelcore.likelihood.plain_response import PlainResponse
from modelcore.likelihood.predictor import Predictor
from modelcore.likelihood.response import Batch


class _Times(NamedTuple):
    """Times at which a function of x enters a subject's log-density, with a sign."""

    starts: Array
    log_years: Array
    signs: Array

    @classmethod
    def of(cls, subject: Array, days: Array, signs: Array, subjects: int) -> "_Times":
        order = np.argsort(subject, kind="stable")
        starts = np.searchsorted(subject[order], np.arange(subjects + 1))
        return cls(starts, np.log(days[order] / DAYS_A_YEAR), signs[order])


class EventTimes(PlainResponse):
    """When events happen, given η = log θ and s = log shape.

    With x(t) = eˢ·(η + log t), the cumulative hazard is G(x) and the hazard G′(x)·eˢ / t. So
    f = Σ over events of (log G′(x) + s − log t) − Σ over spans at risk of (G(x at its end) − G(x at its start)).
    """

    def __init__(
        self, data: Histories, outcomes: Outcomes, baseline: Baseline, log_rate: Predictor, log_shape: Predictor
    ) -> None:
        count = len(data.subject_ids)
        super().__init__(np.arange(count + 1), [log_rate, log_shape])
        subject, start, stop = (data.spans[column].to_numpy() for column in ("subject", "start", "stop"))
        is_late = start > 0
        signs = np.r_[-np.ones(len(stop)), np.ones(is_late.sum())]
        self._terms = (
            (
                _Times.of(np.r_[subject, subject[is_late]], np.r_[stop, start[is_late]], signs, count),
                baseline.cumulative,
            ),
            (_Times.of(outcomes.subject, outcomes.days, np.ones(len(outcomes.days)), count), baseline.log_derivative),
        )
        self._events = outcomes.counts(count)[0][:, None]
        self._log_times = np.bincount(outcomes.subject, np.log(outcomes.days / DAYS_A_YEAR), count)[:, None]

    def _sums(self, rows: Array, eta: Array, log_shape: Array, with_derivatives: bool) -> Array:
        """[row, term, point], by the chain rule with ∂x/∂η = eˢ and ∂x/∂s = x."""
        sums = np.zeros((len(rows), 6 if with_derivatives else 1, eta.shape[1]))
        for times, function in self._terms:
            batch = Batch.of(times.starts, rows)
            shape = np.repeat(np.exp(log_shape), batch.counts, axis=0)
            x = shape * (np.repeat(eta, batch.counts, axis=0) + times.log_years[batch.rows, None])
            value, first, second = function(x)
            terms = [value]
            if with_derivatives:
                mixed = first + x * second
                terms += [shape * first, x * first, shape**2 * second, shape * mixed, x * mixed]
            sums += batch.totals(np.stack(terms, axis=1) * times.signs[batch.rows, None, None])
        sums[:, 0] += self._events[rows] * log_shape - self._log_times[rows]
        return sums

    def row_log_density(self, rows: Array, *predictors: Array) -> Array:
        eta, log_shape = predictors
        return self._sums(rows, eta, log_shape, with_derivatives=False)[:, 0]

    def row_derivatives(self, rows: Array, *predictors: Array) -> Array:
        eta, log_shape = predictors
        sums = self._sums(rows, eta, log_shape, with_derivatives=True)
        sums[:, 2] += self._events[rows]
        return sums.transpose(1, 0, 2)


class SevereEvents(PlainResponse):
    """How many of a subject's graded events are severe, given the log odds η: f = severe·η − graded·log(1 + e^η)."""

    def __init__(self, outcomes: Outcomes, log_odds: Predictor) -> None:
        count = len(log_odds.subject)
        super().__init__(np.arange(count + 1), [log_odds])
        _, self._graded, self._severe = outcomes.counts(count)[:, :, None]

    def row_log_density(self, rows: Array, *predictors: Array) -> Array:
        (log_odds,) = predictors
        return self._severe[rows] * log_odds - self._graded[rows] * np.log(_one_plus_odds(log_odds))

    def row_derivatives(self, rows: Array, *predictors: Array) -> Array:
        (log_odds,) = predictors
        graded, severe, one_plus_odds = self._graded[rows], self._severe[rows], _one_plus_odds(log_odds)
        expected_mild = graded / one_plus_odds
        value = severe * log_odds - graded * np.log(one_plus_odds)
        return np.array([value, severe - graded + expected_mild, expected_mild * (1 / one_plus_odds - 1)])


def _one_plus_odds(log_odds: Array) -> Array:
    return 1 + np.exp(np.minimum(log_odds, 600))
