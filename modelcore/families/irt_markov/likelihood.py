"""The conditional likelihood of a diary.

The parameters are, in order: for each item a, c₁, log MET and its log gaps; the mean severity's; the shape of MET's
course; the Box-Cox power. Inside this file the effects are always (log MET, intercept, slope).
"""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from modelcore.common.arrays import member_rows
from modelcore.common.compiled import in_threads
from modelcore.common.differences import Smooth
from modelcore.common.types import Array, Values
from modelcore.data.dataset import Dataset
from modelcore.estimation.problem import NodeTerms, WorkingRows
from modelcore.families.irt_markov import kernels
from modelcore.families.irt_markov.chain import Span, Spline
from modelcore.families.irt_markov.met import Met, box_cox, box_cox_derivatives
from modelcore.families.irt_markov.schedule import Schedule
from modelcore.irt.items import FittedItem
from modelcore.irt.severity import CentredMean, Severity

_MARGIN = 0.4  # in θ and in s, so that a spline is seldom built twice


class DiaryLikelihood:
    first_level = 0

    def __init__(
        self, rows: Dataset, codes: Array, items: Sequence[FittedItem], severity: Severity, met: Met,
        skewed: bool, frozen_items: bool,
    ) -> None:  # fmt: skip
        self.items = items
        self.severity = severity
        self.met = met
        self.skewed = skewed
        self.frozen_items = frozen_items
        self.markov = met.form != "none"
        self.starts, self.sizes = rows.starts, np.diff(rows.starts)
        self.work = 4 * (self.sizes + 1 + len(items) // 4)
        # With many answers, rules differ by the spline's ripple and no longer by their own error.
        self.tolerances = 1.5e-4 + 2e-7 * self.sizes * len(items)
        self.schedule = Schedule(rows, self.markov)
        counts = np.array([len(item.scores) for item in items])
        self.pairs = self.schedule.pairs(codes, counts)
        self.offsets = np.r_[0, np.cumsum(counts + 1)]
        self.mean = CentredMean(severity, rows)
        self.shapes = int(met.form in ("linear", "power"))
        self.course = Smooth(lambda shapes: met.course(shapes, rows.days), np.zeros(self.shapes))

    def pack(self, values: Values) -> list[Array | float]:
        packed: list[Array | float] = []
        level = self.mean.level(values)
        for item, log_met in zip(self.items, self.met.levels(values), strict=True):
            a, *c = (values[name] for name in item.parameter_names)
            packed += [a, c[0] - a * level, log_met, *(np.log(c[k + 1] - c[k]) for k in range(len(c) - 1))]
        return packed + self.mean.pack(values) + self.met.shape(values) + ([values["box_cox"]] if self.skewed else [])

    def at(self, parameters: Array, effects: Array) -> "DiaryConditional":
        return DiaryConditional(self, parameters, effects)


@dataclass
class _Sums:
    """One thread's share of the weighted second derivatives."""

    hessian: Array
    row_scores: Array  # in θ and in log MET
    spline_weights: dict[Spline, Array] = field(default_factory=dict)


class DiaryConditional:
    def __init__(self, diary: DiaryLikelihood, parameters: Array, effects: Array) -> None:
        self._diary, self._size = diary, len(parameters)
        *self._items, rest = np.split(parameters, diary.offsets[1:])
        self._mean_at, self._course_at, power = np.split(rest, np.cumsum([len(diary.severity.names), diary.shapes]))
        self._power = float(power.sum())
        self._means = diary.mean(self._mean_at)
        self._log_mets = diary.course(self._course_at)
        self._lock, self._sums = threading.Lock(), dict[int, _Sums]()
        self._design: Array | None = None

        firsts, schedule = diary.starts[:-1], diary.schedule
        self._lowest = np.minimum.reduceat(
            [self._means, schedule.years, schedule.shortest - self._log_mets], firsts, axis=1
        )
        self._highest = np.maximum.reduceat(
            [self._means, schedule.years, schedule.longest - self._log_mets], firsts, axis=1
        )
        self._tabulate(self._arranged(effects[:, None]))

    def _tabulate(self, effects: Array) -> None:
        self._theta, self._s = self._spans(np.arange(len(effects)), effects, 1.5 * _MARGIN)
        self._splines = in_threads(lambda item: self._spline(item, self._theta, self._s), self._items)

    def _spline(self, item: Array, theta: Span, s: Span) -> Spline:
        low, high = sorted(item[0] * np.array(theta) - item[1])
        return Spline(item[3:], (low, high), (s[0] - item[2], s[1] - item[2]), self._diary.markov)

    def _arranged(self, effects: Array) -> Array:
        """Subjects × nodes × effects as [subject, effect, run, node], where a run shares its log MET."""
        count, nodes, dimension = effects.shape
        arranged = np.zeros((count, 3, nodes))
        arranged[:, 3 - dimension :] = effects.transpose(0, 2, 1)
        if self._diary.skewed:
            arranged[:, 0] = box_cox(arranged[:, 0], self._power)
        return arranged.reshape(count, 3, round(nodes ** (1 / 3)) if self._diary.markov else 1, -1)

    def _spans(self, subjects: Array, effects: Array, margin: float) -> tuple[Span, Span]:
        """Bounds on θ, and on log(Δt / MET) without the item's level."""
        low = self._lowest[:, subjects, None, None]
        high = self._highest[:, subjects, None, None]
        ends = effects[:, 1] + effects[:, 2] * np.array([low[1], high[1]])
        theta = (ends + low[0]).min() - margin, (ends + high[0]).max() + margin
        s = (low[2] - effects[:, 0]).min() - margin, (high[2] - effects[:, 0]).max() + margin
        return theta, s if self._diary.markov else (0.0, 0.0)

    def _covering(self, subjects: Array, effects: Array) -> list[Spline]:
        """Splines that reach every node: the grid grows with the need, and nothing is clamped."""
        theta, s = self._spans(subjects, effects, 1e-9)
        with self._lock:
            if not (
                self._theta[0] <= theta[0] and theta[1] <= self._theta[1] and self._s[0] <= s[0] and s[1] <= self._s[1]
            ):
                theta, s = self._spans(subjects, effects, _MARGIN)
                theta = min(theta[0], self._theta[0]), max(theta[1], self._theta[1])
                s = min(s[0], self._s[0]), max(s[1], self._s[1])
                # Together or not at all: the kernels trust these spans and check no index.
                self._splines = [self._spline(item, theta, s) for item in self._items]
                self._theta = theta
                self._s = s
            return self._splines

    def _calls(
        self, subjects: Array, effects: Array, splines: Sequence[Spline] = ()
    ) -> list[tuple[float, float, tuple]]:
        """For each item: its slope, its spline's cells in a unit of η, and the arguments that the kernels share."""
        diary = self._diary
        shared = (
            diary.starts[subjects],
            diary.starts[subjects + 1],
            self._means,
            diary.schedule.years,
            self._log_mets,
            effects,
        )
        return [
            (
                item[0],
                1 / spline.grid.eta_step,
                (spline.coefficients, spline.place(*item[:3]), len(item) - 1, pairs, log_gaps, *shared),
            )
            for spline, item, pairs, log_gaps in zip(
                splines or self._covering(subjects, effects),
                self._items,
                diary.pairs,
                diary.schedule.log_gaps,
                strict=True,
            )
        ]

    def log_density(self, subjects: Array, effects: Array) -> Array:
        arranged = self._arranged(effects)
        total = np.zeros((len(subjects), *arranged.shape[2:]))
        for *_, arguments in self._calls(subjects, arranged):
            kernels.add_log_density(*arguments, total)
        return total.reshape(len(subjects), -1)

    def _add_row_derivatives(self, subjects: Array, effects: Array, by_row: Array) -> None:
        unused = [np.empty((0,) * axes) for axes in (4, 2, 4, 3, 2, 3)]
        for slope, per_eta, arguments in self._calls(subjects, effects):
            kernels.add_derivatives(*arguments, by_row, slope, per_eta, *unused, 0)

    def _add_derivatives(
        self, subjects: Array, effects: Array, by_row: Array, weights: Array, sums: _Sums, *in_items: Array
    ) -> None:
        """Those of the rows, and those in the items' own parameters."""
        diary, splines = self._diary, self._covering(subjects, effects)
        calls = self._calls(subjects, effects, splines)
        order = np.roll(np.arange(len(calls)), -len(calls) * subjects[0] // len(diary.sizes))
        for index in order:  # batches begin with different items, so that threads build different derivative splines
            spline, (slope, per_eta, arguments) = splines[index], calls[index]
            gap_splines = np.empty((0,) * 4) if diary.frozen_items else spline.gap_derivatives[0]
            if spline not in sums.spline_weights:
                sums.spline_weights[spline] = np.zeros(spline.coefficients.shape)
            kernels.add_derivatives(
                *arguments, by_row, slope, per_eta, gap_splines, weights, *in_items, sums.spline_weights[spline],
                int(diary.offsets[index]),
            )  # fmt: skip

    def effect_terms(self, subjects: Array, effects: Array) -> tuple[Array, Array, Array]:
        rows, counts = member_rows(self._diary.starts, subjects)
        by_row = np.zeros((len(rows), 6, 1))
        self._add_row_derivatives(subjects, self._arranged(effects[:, None]), by_row)
        terms = self._sum_over_rows(by_row, rows, counts, np.empty((len(rows), 0)))
        if self._diary.skewed:
            _box_cox_chain(terms, effects[:, :1], self._power)
        first = 3 - effects.shape[1]
        value = np.add.reduceat(by_row[:, 0, 0], counts.cumsum() - counts)
        return value, terms[:, 0, first:, 0], terms[:, 0, first:, 1 + first :]

    def _sum_over_rows(self, by_row: Array, rows: Array, counts: Array, design: Array) -> Array:
        """[subject, node, column, score and its derivative in each effect] for the design, then for the effects."""
        years, ones = self._diary.schedule.years[rows], np.ones(len(rows))
        on_met = np.r_[np.arange(design.shape[1]) >= len(self._mean_at), 1, 0, 0]
        return kernels.sum_over_rows(
            by_row, counts, years, np.column_stack([design, ones, ones, years]), on_met
        ).transpose(0, 3, 1, 2)

    def node_terms(self, subjects: Array, effects: Array, weightings: Array) -> NodeTerms:
        diary, (count, nodes, dimension) = self._diary, effects.shape
        rows, counts = member_rows(self._diary.starts, subjects)
        weights, own_end = np.ascontiguousarray(weightings[:, 0]), int(diary.offsets[-1])
        with self._lock:
            if self._design is None:
                self._design = np.hstack([diary.mean.jacobian(self._mean_at), diary.course.jacobian(self._course_at)])
                self._design.flags.writeable = False
        if threading.get_ident() not in self._sums:
            self._sums[threading.get_ident()] = _Sums(np.zeros((self._size,) * 2), np.zeros((len(self._means), 2)))
        sums = self._sums[threading.get_ident()]

        by_row = np.zeros((len(rows), 6, nodes))
        terms = np.zeros((count, nodes, self._size + 3, 4))
        row_cross, own = np.zeros((len(rows), 2, own_end)), np.zeros((2, own_end))
        self._add_derivatives(subjects, self._arranged(effects), by_row, weights, sums, terms, row_cross, own)
        design = self._design[rows]
        shared = self._sum_over_rows(by_row, rows, counts, design)
        terms[:, :, own_end : own_end + design.shape[1]] = shared[:, :, :-3]
        terms[:, :, -3:] = shared[:, :, -3:]

        weighted = np.einsum("rkq,rq->rk", by_row, np.repeat(weights, counts, axis=0))
        sums.row_scores[rows] = weighted[:, 1:3]
        self._add_weighted(sums.hessian, design, weighted, row_cross, own)
        if diary.skewed:
            sums.hessian[-1] += np.tensordot(weights, _box_cox_chain(terms, effects[:, :, 0], self._power), 2)
        first = 3 - dimension
        cross = weightings @ terms[:, :, :-3, 1 + first :].reshape(count, nodes, -1)
        cross = cross.reshape(count, -1, self._size, dimension).transpose(0, 1, 3, 2)
        return NodeTerms(terms[:, :, :-3, 0], terms[:, :, -dimension:, 0], terms[:, :, -dimension:, 1 + first :], cross)

    def _add_weighted(self, hessian: Array, design: Array, weighted: Array, row_cross: Array, own: Array) -> None:
        """Fill the lower triangle, but for the gaps among themselves."""
        offsets = self._diary.offsets
        for start, end, by_item in zip(
            offsets,
            offsets[1:],
            np.split(np.vstack([own, row_cross[:, 1].sum(axis=0)]), offsets[1:-1], axis=1),
            strict=False,
        ):
            hessian[start:end, start : start + 3] += by_item.T
        on_met = (np.arange(design.shape[1]) >= len(self._mean_at)).astype(int)
        for kind in (0, 1):
            columns = design[:, on_met == kind].T
            places = offsets[-1] + np.flatnonzero(on_met == kind)
            hessian[places, : offsets[-1]] += columns @ row_cross[:, kind]
            hessian[places, offsets[-1] : offsets[-1] + len(on_met)] += columns @ (
                design * weighted[:, 3 + kind + on_met]
            )

    def hessian(self) -> Array:
        diary, parts, self._sums = self._diary, list(self._sums.values()), {}
        hessian = np.sum([part.hessian for part in parts], axis=0)
        row_scores = np.sum([part.row_scores for part in parts], axis=0)
        start = diary.offsets[-1]
        for kind, (function, at) in enumerate(((diary.mean, self._mean_at), (diary.course, self._course_at))):
            hessian[start : start + len(at), start : start + len(at)] += function.curvature(at, row_scores[:, kind])
            start += len(at)

        def gap_block(spline: Spline) -> Array:
            return spline.gap_hessian(np.sum([part.spline_weights[spline] for part in parts], axis=0))

        if not diary.frozen_items:
            for start, end, block in zip(
                diary.offsets[:-1] + 3, diary.offsets[1:], in_threads(gap_block, self._splines), strict=True
            ):
                hessian[start:end, start:end] += block
        return np.tril(hessian) + np.tril(hessian, -1).T

    def working_rows(self, effects: Array) -> WorkingRows:
        """A row for each entry of the diary."""
        diary = self._diary
        subjects, years = np.arange(len(effects)), diary.schedule.years
        by_row = np.zeros((len(years), 6, 1))
        self._add_row_derivatives(subjects, self._arranged(effects[:, None]), by_row)
        design = diary.mean.jacobian(self._mean_at)
        directions = np.eye(self._size)[:, diary.offsets[-1] + np.arange(design.shape[1])]
        if self._items:  # their first thresholds carry the mean's level
            level = np.zeros(self._size)
            level[diary.offsets[:-1] + 1] = [-item[0] for item in self._items]
            design, directions = np.column_stack([design, np.ones(len(years))]), np.column_stack([directions, level])
        by_effect = np.column_stack([np.zeros(len(years)), np.ones(len(years)), years])[:, -effects.shape[1] :]
        return WorkingRows(np.repeat(subjects, diary.sizes), -by_row[:, 3, 0], design, by_effect, directions)

    def predictions(self, effects: Array) -> Array:
        diary, arranged = self._diary, self._arranged(effects[:, None])
        log_met, intercept, slope = np.repeat(arranged[:, :, 0, 0], diary.sizes, axis=0).T
        theta = self._means + intercept + slope * diary.schedule.years
        log_taus = diary.schedule.log_gaps - self._log_mets - log_met
        splines = self._covering(np.arange(len(effects)), arranged)
        return np.array(
            [
                kernels.expected_scores(
                    spline.coefficients, spline.place(*own[:3]), np.array(item.scores, float), pairs, theta, s
                )
                for spline, own, item, pairs, s in zip(
                    splines, self._items, diary.items, diary.pairs, log_taus, strict=True
                )
            ]
        )


def _box_cox_chain(terms: Array, effect: Array, power: float) -> Array:
    """Turn derivatives in the transformed effect into those in the effect and in the power, the last parameter.

    Changes `terms` in place, and returns each node's second derivatives in the power and every parameter.
    """
    by_u, by_power, by_u_u, by_u_power, by_power_power = box_cox_derivatives(effect, power)
    in_met = terms[:, :, -3].copy()
    second = by_power[..., None] * terms[:, :, :-3, 1]
    if second.size:
        second[..., -1] = by_power**2 * in_met[..., 1] + by_power_power * in_met[..., 0]
        terms[:, :, -4] = by_power[..., None] * in_met
    terms[:, :, -3] *= by_u[..., None]
    terms[..., 1] *= by_u[..., None]
    terms[:, :, -3, 1] += by_u_u * in_met[..., 0]
    if second.size:
        terms[:, :, -4, 1] += by_u_power * in_met[..., 0]
    return second
