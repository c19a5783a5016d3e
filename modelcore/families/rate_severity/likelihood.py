"""The conditional likelihood of event histories.

The parameters are the rate's coefficients, the log shape, and the severity's coefficients; the effects are the rate's
and, where severity is known, the severity's.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.linalg import block_diag

from modelcore.common.arrays import member_rows
from modelcore.common.types import DAYS_A_YEAR, Array, Values
from modelcore.data.histories import Histories
from modelcore.estimation.problem import NodeTerms, WorkingRows
from modelcore.families.rate_severity.hazards import Baseline


class Outcomes(NamedTuple):
    """Events as a model counts them: one for each subject and time."""

    subject: Array
    days: Array
    severe: Array  # 1, 0, or NaN where unknown

    def table(self) -> pd.DataFrame:
        """As the events of Histories whose grades are mild and severe."""
        order = np.lexsort((self.days, self.subject))
        grade = np.nan_to_num(self.severe, nan=-1).astype(int)
        return pd.DataFrame({"subject": self.subject[order], "day": self.days[order], "grade": grade[order]})

    def first_days(self, subjects: int) -> Array:
        """Infinite for a subject without events."""
        first = np.full(subjects, np.inf)
        np.minimum.at(first, self.subject, self.days)
        return first

    def counts(self, subjects: int) -> Array:
        """All, of known severity, and severe; each by subject."""
        marks = (None, np.isfinite(self.severe), self.severe == 1)
        return np.array([np.bincount(self.subject, mark, subjects) for mark in marks], float)


class _Points(NamedTuple):
    """Times at which a function of x enters a subject's log-density, with a sign."""

    starts: Array
    log_years: Array
    signs: Array

    @classmethod
    def of(cls, subject: Array, days: Array, signs: Array, subjects: int) -> "_Points":
        order = np.argsort(subject, kind="stable")
        return cls(
            np.searchsorted(subject[order], np.arange(subjects + 1)), np.log(days[order] / DAYS_A_YEAR), signs[order]
        )


class EventLikelihood:
    first_level = 2  # a few events leave a posterior far from normal

    def __init__(
        self,
        data: Histories,
        outcomes: Outcomes,
        baseline: Baseline,
        names: Sequence[Sequence[str]],
        designs: Sequence[Array],
    ) -> None:
        """`names` and `designs` are the rate's and then, if it is modelled, the severity's."""
        count = len(data.subject_ids)
        self.baseline = baseline
        self.names = names
        self.designs = designs
        subject, start, stop = (data.spans[column].to_numpy() for column in ("subject", "start", "stop"))
        late = start > 0
        signs = np.r_[-np.ones(len(stop)), np.ones(late.sum())]
        self.exposure = _Points.of(np.r_[subject, subject[late]], np.r_[stop, start[late]], signs, count)
        self.events = _Points.of(outcomes.subject, outcomes.days, np.ones(len(outcomes.days)), count)
        self.count, self.graded, self.severe = outcomes.counts(count)
        self.log_times = np.bincount(outcomes.subject, np.log(outcomes.days / DAYS_A_YEAR), count)
        self.work, self.tolerances = np.ones(count, int), np.full(count, 2e-5)

    def pack(self, values: Values) -> list[Array | float]:
        rate, *severity = ([values[name] for name in names] for names in self.names)
        return [*rate, np.log(values.get("shape", 1.0)), *(severity[0] if severity else ())]

    def at(self, parameters: Array, effects: Array) -> "EventConditional":
        return EventConditional(self, parameters)


class EventConditional:
    def __init__(self, events: EventLikelihood, parameters: Array) -> None:
        self._events = events
        self._size = len(parameters)
        self._at_shape = len(events.names[0])
        rate, (self._log_shape,), severity = np.split(parameters, [self._at_shape, self._at_shape + 1])
        self._means = [design @ own for design, own in zip(events.designs, (rate, severity), strict=False)]
        self._hessians: dict[int, Array] = {}

    def _rate(self, subjects: Array, effect: Array, derivatives: bool) -> Array:
        """[term, subject, node]: f, then its derivatives in η and in the log shape s: η, s, ηη, ηs, ss."""
        events, shape = self._events, np.exp(self._log_shape)
        eta, total = self._means[0][subjects, None] + effect, np.zeros(())
        for points, function in (
            (events.exposure, events.baseline.cumulative),
            (events.events, events.baseline.log_slope),
        ):
            rows, counts = member_rows(points.starts, subjects)
            x = shape * (np.repeat(eta, counts, axis=0) + points.log_years[rows, None])
            value, slope, bend = function(x)
            mixed = slope + x * bend
            terms = (
                np.hstack([value, shape * slope, x * slope, shape**2 * bend, shape * mixed, x * mixed])
                if derivatives
                else value
            )
            sums = np.zeros((len(subjects), terms.shape[1]))
            sums[counts > 0] = np.add.reduceat(terms * points.signs[rows, None], (counts.cumsum() - counts)[counts > 0])
            total = total + sums
        terms = np.reshape(total, (len(subjects), -1, effect.shape[1])).transpose(1, 0, 2)
        terms[0] += (events.count * self._log_shape - events.log_times)[subjects, None]
        terms[2:3] += events.count[subjects, None]
        return terms

    def _severity(self, subjects: Array, effect: Array, derivatives: bool) -> list[Array]:
        """f, then its two derivatives in the log odds."""
        odds = self._means[1][subjects, None] + effect
        graded = self._events.graded[subjects, None]
        severe = self._events.severe[subjects, None]
        grown = 1 + np.exp(np.minimum(odds, 600))
        terms = [severe * odds - graded * np.log(grown)]
        return [*terms, severe - graded + graded / grown, graded * (1 / grown - 1) / grown] if derivatives else terms

    def log_density(self, subjects: Array, effects: Array) -> Array:
        rate, severity = self._parts(subjects, effects, False)
        return rate[0] + severity[0] if severity else rate[0]

    def _parts(self, subjects: Array, effects: Array, derivatives: bool) -> tuple[Array, list[Array]]:
        """The rate's terms are worked out once for each run of nodes that share its effect."""
        run = round(effects.shape[1] ** 0.5) if effects.shape[2] == 2 else 1
        rate = np.repeat(self._rate(subjects, effects[:, ::run, 0], derivatives), run, axis=2)
        return rate, self._severity(subjects, effects[:, :, 1], derivatives) if effects.shape[2] == 2 else []

    def effect_terms(self, subjects: Array, effects: Array) -> tuple[Array, Array, Array]:
        rate, severity = self._parts(subjects, effects[:, None], True)
        value, slope, bend = (
            np.hstack([rate[own], *severity[other : other + 1]]) for own, other in ((0, 0), (1, 1), (3, 2))
        )
        return value.sum(axis=1), slope, bend[:, :, None] * np.eye(effects.shape[1])

    def node_terms(self, subjects: Array, effects: Array, weightings: Array) -> NodeTerms:
        """A score is a derivative in η, the log shape or the log odds, times the subject's row of the design."""
        count, nodes, dimension = effects.shape
        rate, severity = self._parts(subjects, effects, True)
        expansion = np.zeros((count, 1 + dimension, self._size))
        expansion[:, 0, : self._at_shape] = self._events.designs[0][subjects]
        expansion[:, 1, self._at_shape] = 1
        if severity:
            expansion[:, 2, self._at_shape + 1 :] = self._events.designs[1][subjects]
        scores = np.stack([rate[1], rate[2], *severity[1:2]], axis=1).transpose(0, 2, 1)
        seconds = np.stack([*rate[3:], *severity[2:]], axis=1).transpose(0, 2, 1)

        # Second derivatives among (η, log shape, log odds), for each weighting.
        weighted = np.zeros((count, weightings.shape[1], 3, 3))
        on_effects = [0, 2][:dimension]
        rows, columns = np.array([[0, 0, 1, 2], [0, 1, 1, 2]])[:, : seconds.shape[2]]
        weighted[..., rows, columns] = weighted[..., columns, rows] = weightings @ seconds
        through = (weighted[..., : 1 + dimension].reshape(count, -1, 1 + dimension) @ expansion).reshape(
            count, -1, 3, self._size
        )
        self._hessians[subjects[0]] = expansion.reshape(-1, self._size).T @ through[:, 0, : 1 + dimension].reshape(
            -1, self._size
        )
        bend = np.zeros((count, dimension**2, nodes)).transpose(0, 2, 1)
        bend[..., :: dimension + 1] = seconds[..., ::3]
        return NodeTerms(
            scores,
            scores[..., ::2],
            bend.reshape(count, nodes, dimension, dimension),
            through[:, :, on_effects],
            expansion,
        )

    def hessian(self) -> Array:
        return np.sum([self._hessians.pop(batch) for batch in sorted(self._hessians)], axis=0)

    def working_rows(self, effects: Array) -> WorkingRows:
        """A row for each subject's rate, and one for their severity."""
        count, components = effects.shape
        hessians = self.effect_terms(np.arange(count), effects)[2]
        return WorkingRows(
            subject=np.tile(np.arange(count), components),
            information=-np.diagonal(hessians, axis1=1, axis2=2).T.ravel(),
            design=block_diag(*self._events.designs),
            by_effect=np.repeat(np.eye(components), count, axis=0),
            directions=np.delete(np.eye(self._size), self._at_shape, axis=1),
        )
