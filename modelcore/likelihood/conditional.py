"""The log-density of each subject's data given their random effects, on the nodes of a product rule.

With d effects and n points for each, the nodes form an n^d grid in C order. Λ is lower triangular, so effect e varies
along the first e + 1 axes alone. A predictor of early effects is therefore the same along runs of nodes, and is worked
out once for each run. Effects are always [subject, effect, node].
"""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from modelcore.common.types import Array
from modelcore.likelihood.component import Component, ComponentAt, PointTerms
from modelcore.likelihood.rules import coarse_grid, coarse_points


class Scores(NamedTuple):
    """∂f/∂parameters at each node, as `expansion′ · shares` if that has fewer numbers, and else as `shares` alone."""

    shares: Array  # [subject, B, node]
    expansion: Array | None  # [subject, B, parameter]

    def expanded(self, in_shares: Array) -> Array:
        """From [subject, anything, B] to [subject, anything, parameter]."""
        return in_shares if self.expansion is None else in_shares @ self.expansion


class NodeTerms(NamedTuple):
    """Derivatives of the log-density f for some subjects, in d effects u and P parameters ψ."""

    scores: list[Scores]  # for each component
    gradient: Array  # [subject, d, node]: ∂f/∂u
    effect_moments: Array  # [subject, weighting, d, d]: ∂²f/∂u∂u, summed over the nodes with each weighting
    cross_moments: Array  # [subject, weighting, d, P]: ∂²f/∂u∂ψ, likewise, for the first 1 + d weightings
    hessian: Array  # P × P: ∂²f/∂ψ∂ψ, with the first weighting and summed over the subjects


class _Distinct(NamedTuple):
    """The nodes that one component can tell apart."""

    effects: Array  # the component's, as [subject, effect, distinct node]
    run: int  # the nodes that each stands for
    runs: list[int]  # for each predictor, the distinct nodes along which it is the same

    @classmethod
    def of(cls, component: Component, effects: Array, order: int) -> "_Distinct":
        last_axes = [component.positions[members].max(initial=-1) for members in component.effects_of]
        run = order ** int(effects.shape[1] - 1 - max(last_axes))
        runs = [order ** int(max(last_axes) - axis) for axis in last_axes]
        return cls(effects[:, :, ::run].take(component.positions, axis=1), run, runs)

    def gathered(self, by_node: Array) -> Array:
        """Sums over each run, on the last axis."""
        return by_node if self.run == 1 else by_node.reshape(*by_node.shape[:-1], -1, self.run) @ np.ones(self.run)

    def spread(self, by_distinct: Array) -> Array:
        return by_distinct if self.run == 1 else np.repeat(by_distinct, self.run, axis=-1)


class Conditional:
    """All of a model's components at one parameter vector. Several threads call it, with different subjects."""

    def __init__(self, components: Sequence[Component], packed: Array, guess: Array) -> None:
        """`guess` is subjects × effects."""
        ends = np.cumsum([component.size for component in components])
        self.size = len(packed)
        self._blocks = [slice(end - component.size, end) for component, end in zip(components, ends, strict=True)]
        self.parts = [
            ComponentAt(component, packed[block], guess[:, component.positions])
            for component, block in zip(components, self._blocks, strict=True)
        ]

    def log_density(self, subjects: Array, effects: Array, order: int) -> Array:
        """[subject, node]."""
        by_part = []
        for part in self.parts:
            batch, nodes = part.batch(subjects), _Distinct.of(part.component, effects, order)
            by_part.append(
                nodes.spread(part.density.log_density(batch, part.predictors(batch, nodes.effects, nodes.runs)))
            )
        return reduce(np.add, by_part)

    def effect_terms(self, subjects: Array, effects: Array) -> tuple[Array, Array, Array]:
        """The value, gradient and Hessian in the effects, at subjects × effects."""
        value, gradient = np.zeros(len(subjects)), np.zeros(effects.shape)
        hessian = np.zeros((*effects.shape, effects.shape[1]))
        for part in self.parts:
            batch, positions = part.batch(subjects), part.component.positions
            by_row, by_point = part.effect_terms(batch, effects[:, positions, None])
            value += batch.totals(by_row)[:, 0]
            gradient[:, positions] += by_point[:, 0, :, 0]
            hessian[:, positions[:, None], positions] += by_point[:, 1:, :, 0]
        return value, gradient, hessian

    def node_terms(self, subjects: Array, effects: Array, order: int, weightings: Array) -> NodeTerms:
        """`weightings` is [subject, weighting, node], the posterior's weights first. Called once for each subject."""
        (count, dimension, _), moments = effects.shape, weightings.shape[1]
        gradient, hessian = np.zeros(effects.shape), np.zeros((self.size, self.size))
        effect_moments = np.zeros((count, moments, dimension, dimension))
        cross_moments = np.zeros((count, 1 + dimension, dimension, self.size))
        scores = []
        for part, block in zip(self.parts, self._blocks, strict=True):
            nodes, positions = _Distinct.of(part.component, effects, order), part.component.positions
            at_nodes = nodes.gathered(weightings)
            terms, in_effects, at_points, part_scores = _differentiate(part, subjects, nodes, order, at_nodes)
            for effect, position in enumerate(positions):
                gradient[:, position] += nodes.spread(in_effects[:, 0, effect])
                effect_moments[:, :, position, positions] += at_nodes @ in_effects[:, 1 + effect].mT
                cross = at_points[:, : 1 + dimension] @ _in_parameters(terms)[:, 1 + effect].mT
                cross_moments[:, :, position, block] = cross if terms.expansion is None else cross @ terms.expansion
            hessian[block, block] = terms.hessian
            scores.append(part_scores._replace(shares=nodes.spread(part_scores.shares)))
        return NodeTerms(scores, gradient, effect_moments, cross_moments, hessian)

    def deferred_hessian(self) -> Array:
        """What is missing from the sum of every batch's `hessian`."""
        hessian = np.zeros((self.size, self.size))
        for part, block in zip(self.parts, self._blocks, strict=True):
            hessian[block, block] = part.deferred_hessian()
        return hessian


def _in_parameters(terms: PointTerms) -> Array:
    effects = terms.by_point.shape[1] - 1
    return terms.by_point[:, :, : terms.by_point.shape[2] - effects]


def _differentiate(
    part: ComponentAt, subjects: Array, nodes: _Distinct, order: int, weightings: Array
) -> tuple[PointTerms, Array, Array, Scores]:
    """A component's terms at its points; those in its effects at its distinct nodes; the weightings of its points; and
    its scores at those nodes.

    The points are the distinct nodes themselves, unless the response interpolates and its own effects are only some of
    the model's. Then they are a grid over those alone: with two domains, n² points serve n⁴ nodes.
    """
    batch, (count, effects, distinct) = part.batch(subjects), nodes.effects.shape
    spans_the_rule = order**effects == nodes.run * distinct
    if spans_the_rule or not part.component.response.interpolates or distinct <= coarse_points(order, effects):
        terms = part.point_terms(batch, nodes.effects, weightings[:, 0], nodes.runs)
        scores = Scores(_in_parameters(terms)[:, 0], terms.expansion)
        in_effects = terms.by_point[:, :, scores.shares.shape[1] :]
        if nodes.run > 1 and distinct < scores.shares.shape[1]:  # each distinct node is then a share
            scores = _at_points(terms, np.tile(np.eye(distinct), (count, 1, 1)))
        return terms, in_effects, weightings, scores

    points, shares = coarse_grid(nodes.effects, order)
    at_points = weightings @ shares.mT
    terms = part.point_terms(batch, points, at_points[:, 0])
    return terms, part.effect_terms(batch, nodes.effects, nodes.runs)[1], at_points, _at_points(terms, shares)


def _at_points(terms: PointTerms, shares: Array) -> Scores:
    """Scores that are shares of those at the points."""
    by_point = np.ascontiguousarray(_in_parameters(terms)[:, 0].mT)
    return Scores(shares, by_point if terms.expansion is None else by_point @ terms.expansion)
