"""The conditional likelihood of visits. Parameters and effects are each domain's in turn."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import block_diag
from scipy.special import expit

from modelcore.common.arrays import member_rows
from modelcore.common.types import Array, Values
from modelcore.estimation.problem import NodeTerms, WorkingRows
from modelcore.families.longitudinal_irt.domain import Domain, DomainAt, TabulatedDomain
from modelcore.likelihood.quadrature import rule

_MOST_POINTS = 6


class VisitLikelihood:
    first_level = 0

    def __init__(self, domains: Sequence[Domain], positions: Sequence[Array], random_slope: bool) -> None:
        """`positions` says where each domain's items are among all."""
        self.domains, self.positions, self.each = domains, positions, 1 + random_slope
        self.sizes = np.diff(domains[0].starts)
        self.work = self.sizes + 1 + (domains[0].size // 10 if len(domains) == 1 else 0)  # its scores are not factored
        self.tolerances = np.full(len(self.sizes), 2e-4 if len(domains) * self.each > 2 else 2e-5)
        self._ends = np.cumsum([domain.size for domain in domains])[:-1]

    def pack(self, values: Values) -> list[Array | float]:
        return [packed for domain in self.domains for packed in domain.pack(values)]

    def split(self, effects: Array) -> list[Array]:
        """Each domain's (intercept, slope) on the last axis."""
        padded = np.zeros((len(self.domains), *effects.shape[:-1], 2))
        for index, own in enumerate(padded):
            own[..., : self.each] = effects[..., index * self.each : (index + 1) * self.each]
        return list(padded)

    def at(self, parameters: Array, effects: Array) -> "VisitConditional":
        parts = map(TabulatedDomain, self.domains, np.split(parameters, self._ends), self.split(effects))
        return VisitConditional(self, list(parts))

    def gradient(self, parameters: Array, effects: Array) -> tuple[float, Array, Array]:
        parts = map(DomainAt, self.domains, np.split(parameters, self._ends))
        values, by_parameter, by_effect = zip(*map(DomainAt.gradient, parts, self.split(effects)), strict=True)
        return sum(values), np.concatenate(by_parameter), np.hstack([own[:, : self.each] for own in by_effect])

    def sharpening(self, parameters: Array) -> Array:
        """A domain's information grows with the sum of its items' a²."""
        blocks = []
        for domain, own in zip(self.domains, np.split(parameters, self._ends), strict=True):
            slopes = own * np.isin(np.arange(len(own)), domain.slope_columns)
            blocks.append(np.tile(slopes / (slopes @ slopes), (self.each, 1)))
        return block_diag(*blocks)


class VisitConditional:
    def __init__(self, visits: VisitLikelihood, parts: list[TabulatedDomain]) -> None:
        self._visits, self._parts = visits, parts
        self._hessians: dict[
            int, tuple[Array, ...]
        ] = {}  # by batch, to be summed in an order that threads do not change

    def _distinct(self, effects: Array) -> list[Array]:
        """Each domain's [subject, effect, node]. The first of two sees few distinct nodes, each repeated in a run."""
        each, along = self._visits.each, effects.transpose(0, 2, 1)
        parts = (
            [along[:, :each, :: round(effects.shape[1] ** 0.5)], along[:, each:]] if len(self._parts) == 2 else [along]
        )
        return [
            np.concatenate(
                [part, np.zeros_like(part[:, : 2 - each])], axis=1, out=np.empty((len(part), 2, part.shape[2]))
            )
            for part in parts
        ]

    def log_density(self, subjects: Array, effects: Array) -> Array:
        *first, total = (
            part.node_terms(subjects, own, False)[:, 0]
            for part, own in zip(self._parts, self._distinct(effects), strict=True)
        )
        for own in first:
            total += np.repeat(own, own.shape[1], axis=1)
        return total

    def _in_effects(self, subjects: Array, effects: Array) -> tuple[Array, Array, Array]:
        (count, nodes, dimension), each = effects.shape, self._visits.each
        value = np.zeros((count, nodes))
        slope = np.empty((count, dimension, nodes))
        bend = np.zeros((count, dimension, dimension, nodes))
        for first, part, own in zip(range(0, dimension, each), self._parts, self._distinct(effects), strict=True):
            terms = np.repeat(part.node_terms(subjects, own, True), nodes // own.shape[2], axis=2)
            block = slice(first, first + each)
            value += terms[:, 0]
            slope[:, block] = terms[:, 1 : 1 + each]
            bend[:, block, block] = terms[:, 3 + np.add.outer(range(each), range(each))]
        return value, slope.transpose(0, 2, 1), bend.transpose(0, 3, 1, 2)

    def effect_terms(self, subjects: Array, effects: Array) -> tuple[Array, Array, Array]:
        value, slope, bend = self._in_effects(subjects, effects[:, None])
        return value[:, 0], slope[:, 0], bend[:, 0]

    def node_terms(self, subjects: Array, effects: Array, weightings: Array) -> NodeTerms:
        """With two domains, each one's derivatives in its parameters are worked out on a grid of its own effects,
        and interpolated to the nodes: n² points serve n⁴ nodes."""
        (count, nodes, dimension), each = effects.shape, self._visits.each
        rows, counts = member_rows(self._parts[0].domain.starts, subjects)
        points, shares = self._distinct(effects), []
        if len(points) == 2:
            side = points[0].shape[2]
            shares.append(np.broadcast_to(np.repeat(np.eye(side), side, axis=0), (count, nodes, side)))
            points[1], second = _interpolation(points[1], each, round(nodes ** (1 / dimension)))
            shares.append(second)
        own_weightings = [weightings @ share for share in shares] or [weightings]
        scores, crosses, hessians = zip(
            *(
                part.point_terms(rows, counts, *own)
                for part, *own in zip(self._parts, points, own_weightings, strict=True)
            ),
            strict=True,
        )
        self._hessians[subjects[0]] = hessians
        _, slope, bend = self._in_effects(subjects, effects)
        cross = _diagonal([own[:, :, :each] for own in crosses])
        if not shares:
            return NodeTerms(scores[0].transpose(0, 2, 1), slope, bend, cross)
        expansion = _diagonal(scores).transpose(0, 2, 1)
        return NodeTerms(
            np.concatenate([own.transpose(0, 2, 1) for own in shares], axis=1).transpose(0, 2, 1),
            slope,
            bend,
            cross,
            expansion,
        )

    def hessian(self) -> Array:
        blocks = [np.sum(own, axis=0) for own in zip(*map(self._hessians.pop, sorted(self._hessians)), strict=True)]
        for block, part in zip(blocks, self._parts, strict=True):
            first = part.domain.first_mean
            block[first:, first:] += part.domain.mean.curvature(part.mean_at, part.row_scores)
        lower = np.tril(block_diag(*blocks))
        return lower + np.tril(lower, -1).T

    def working_rows(self, effects: Array) -> WorkingRows:
        """A row for each visit and domain."""
        visits, domain = self._visits, self._parts[0].domain
        designs, directions = zip(*(part.mean_directions() for part in self._parts), strict=True)
        courses = np.column_stack([np.ones(len(domain.years)), domain.years])[:, : visits.each]
        return WorkingRows(
            subject=np.tile(domain.subject, len(self._parts)),
            information=np.concatenate(list(map(TabulatedDomain.row_information, self._parts, visits.split(effects)))),
            design=block_diag(*designs),
            by_effect=block_diag(*[courses] * len(self._parts)),
            directions=block_diag(*directions),
        )

    def predictions(self, effects: Array) -> Array:
        visits = self._visits
        expected = np.empty((sum(map(len, visits.positions)), visits.sizes.sum()))
        for part, own, positions in zip(self._parts, visits.split(effects), visits.positions, strict=True):
            theta = part.theta(own)
            for item, first, position in zip(part.domain.items, part.domain.slope_columns, positions, strict=True):
                slope, *thresholds = part.parameters[first : first + len(item.scores)]
                expected[position] = item.scores[0] + np.diff(item.scores) @ expit(
                    slope * theta - np.array(thresholds)[:, None]
                )
        return expected


def _diagonal(blocks: Sequence[Array]) -> Array:
    """Block-diagonal in the last two axes."""
    result = np.zeros((*blocks[0].shape[:-2], *np.sum([block.shape[-2:] for block in blocks], axis=0)))
    row = column = 0
    for block in blocks:
        result[..., row : row + block.shape[-2], column : column + block.shape[-1]] = block
        row, column = row + block.shape[-2], column + block.shape[-1]
    return result


def _interpolation(effects: Array, each: int, order: int) -> tuple[Array, Array]:
    """A Gauss-Hermite grid over the spread of these effects, and each node's Lagrange shares in its points."""
    count, _, nodes = effects.shape
    weights, side = rule(order, 2 * each)[1], min(order, _MOST_POINTS)
    centre = (effects @ weights)[:, :, None]
    deviations = (effects - centre)[:, :each]
    spread = (deviations * weights) @ deviations.transpose(0, 2, 1)
    root = np.linalg.cholesky(spread * (1 + 1e-9 * np.eye(each)) + 1e-18 * np.eye(each))  # an SD may be zero
    points = np.repeat(centre, side**each, axis=2)
    points[:, :each] += root @ rule(side, each)[0].T

    standard = np.linalg.inv(root) @ deviations
    powers = np.ones((count, each, side, nodes))
    for power in range(1, side):
        powers[:, :, power] = powers[:, :, power - 1] * standard
    lagrange = np.linalg.inv(np.vander(rule(side, 1)[0][:, 0], increasing=True)).T @ powers
    shares = lagrange[:, 0] if each == 1 else (lagrange[:, 0, :, None] * lagrange[:, 1, None]).reshape(count, -1, nodes)
    return points, shares.transpose(0, 2, 1)
