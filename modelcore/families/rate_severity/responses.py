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
    """Times at which a function of x enters a subject's log-density, each with a weight."""

    starts: Array
    log_years: Array
    weights: Array

    @classmethod
    def of(cls, subject: Array, days: Array, weights: Array, subjects: int) -> "_Times":
        order = np.argsort(subject, kind="stable")
        starts = np.searchsorted(subject[order], np.arange(subjects + 1))
        return cls(starts, np.log(days[order] / DAYS_A_YEAR), weights[order])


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
        at_risk = _Times.of(np.r_[subject, subject[is_late]], np.r_[stop, start[is_late]], signs, count)
        events = outcomes.counts(count)[0]
        log_times = np.bincount(outcomes.subject, np.log(outcomes.days / DAYS_A_YEAR), count)
        if baseline.proportional:  # log G′ is linear, so a subject's events count as if at their mean log time
            happened = _Times(self.starts, log_times / np.maximum(events, 1), events)
        else:
            happened = _Times.of(outcomes.subject, outcomes.days, np.ones(len(outcomes.days)), count)
        self._terms = (at_risk, baseline.cumulative), (happened, baseline.log_derivative)
        self._events, self._log_times = events[:, None], log_times[:, None]

    def _sums(self, rows: Array, eta: Array, log_shape: Array, with_derivatives: bool) -> Array:
        """[term, row, point], by the chain rule with ∂x/∂η = eˢ and ∂x/∂s = x."""
        sums = np.zeros((6 if with_derivatives else 1, len(rows), eta.shape[1]))
        for times, function in self._terms:
            batch = Batch.of(times.starts, rows)
            shape, weights = batch.repeated(np.exp(log_shape)), times.weights[batch.rows, None]
            x = shape * (batch.repeated(eta) + times.log_years[batch.rows, None])
            value, first, second = function(x)
            terms = [value]
            if with_derivatives:
                mixed = first + x * second
                terms += [shape * first, x * first, shape**2 * second, shape * mixed, x * mixed]
            for total, term in zip(sums, terms, strict=True):
                total += batch.totals(weights * term)
        sums[0] += self._events[rows] * log_shape - self._log_times[rows]
        return sums

    def row_log_density(self, rows: Array, *predictors: Array) -> Array:
        eta, log_shape = predictors
        return self._sums(rows, eta, log_shape, with_derivatives=False)[0]

    def row_derivatives(self, rows: Array, *predictors: Array) -> Array:
        eta, log_shape = predictors
        sums = self._sums(rows, eta, log_shape, with_derivatives=True)
        sums[2] += self._events[rows]
        return sums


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
