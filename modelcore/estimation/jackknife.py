"""Errors that hold where the model is wrong: the one-step jackknife by subject.

With score sᵢ and information Hᵢ of subject i, and H their total, leaving the subject out moves the estimates by about

    δᵢ = (H − Hᵢ)⁻¹ sᵢ,

and Σ δᵢδᵢ′ estimates their covariance. The plain sandwich has H in place of H − Hᵢ. That is too small with few
subjects, and far too small when one subject dominates, since the fit then follows that subject and sᵢ is near zero.

Hᵢ is needed in two parts. In the directions that move the mean (regression coefficients and the level), it is that
of the linear mixed model which approximates the likelihood at each subject's mode. In all others it is the subject's
share of the rows, times H.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lstsq
from scipy.sparse import csr_array

from modelcore.common.types import Array
from modelcore.estimation.objective import WorkingModel

_SMALL_LEVERAGE = 0.05  # up to here, (I − G)⁻¹ is I + G to a quarter of a percent
_FULL_LEVERAGE = 1 - 1e-8  # a subject who alone determines a direction has no score along it to scale up
_COLUMNS_AT_ONCE = 16


class Jackknife(NamedTuple):
    covariance: Array
    degrees_of_freedom: Array


class _Leverages:
    """Each subject's share Gᵢ = Rᵢ′Rᵢ of the information on the mean, in a basis where the shares add up to I."""

    def __init__(self, rows: WorkingModel, design: Array, subjects: int) -> None:
        residuals, owners = _after_random_effects(rows, design, subjects)
        amounts, axes = np.linalg.eigh(residuals.T @ residuals)
        informed = amounts > 1e-12 * amounts.max(initial=0)
        self.basis = axes[:, informed] / np.sqrt(amounts[informed])
        self._rows, self._owners = residuals @ self.basis, owners
        self._by_subject = _summing(owners, subjects)

    def scaled_up(self, scores: Array) -> Array:
        """(I − Gᵢ)⁻¹ times each subject's score."""
        along_rows = (self._rows * scores[self._owners]).sum(axis=1, keepdims=True)
        scaled = scores + self._by_subject @ (self._rows * along_rows)
        # The traces add up to the number of directions, so few subjects need the exact inverse.
        traces = self._by_subject @ (self._rows**2).sum(axis=1)
        large = np.flatnonzero(traces > _SMALL_LEVERAGE)
        if large.size:
            members = np.split(self._by_subject.indices, self._by_subject.indptr[1:-1])
            shares, axes = np.linalg.eigh([self._rows[members[i]].T @ self._rows[members[i]] for i in large])
            factors = 1 / np.where(shares < _FULL_LEVERAGE, 1 - shares, np.inf)
            # At the exact maximum a score is minus the sum of the others, which keeps its digits when Gᵢ is near I.
            leftover = scores.sum(axis=0)
            scaled[large] = np.einsum("sab,sb,scb,sc->sa", axes, factors, axes, scores[large] - leftover) + leftover
        return scaled

    def shares_along(self, directions: Array) -> Array:
        """Subjects × directions: d′Gᵢd / d′d."""
        parts = self._by_subject @ (self._rows @ directions) ** 2
        return parts / np.maximum(parts.sum(axis=0), 1e-300)


def jackknife(scores: Array, information: Array, rows: WorkingModel, packing: Array, reporting: Array) -> Jackknife:
    """Of the reported parameters. `scores` and `information` are in the optimiser's coordinates; `packing` and
    `reporting` are the Jacobians of the likelihood's parameters and of the reported ones in those."""
    subjects = len(scores)
    free_directions, mixing = _free_directions(rows.directions, packing)
    leverages = _Leverages(rows, rows.design @ mixing, subjects)
    mean_directions = free_directions @ leverages.basis
    row_shares = np.bincount(rows.subject, minlength=subjects) / len(rows.subject)

    # How a score moves the reported parameters: in all, and through the mean's directions alone.
    influence = np.linalg.solve(information, reporting.T)
    mean_influence = np.linalg.solve(mean_directions.T @ information @ mean_directions, (reporting @ mean_directions).T)
    mean_scores = scores @ mean_directions
    other_moves = scores @ influence - mean_scores @ mean_influence
    moves = leverages.scaled_up(mean_scores) @ mean_influence + other_moves / (1 - row_shares[:, None])

    # Satterthwaite's degrees of freedom, from the δᵢ² that the model expects: q / (1 − q) for a share q. Away from
    # the mean, differences between subjects limit what one long record adds, so their shares count as equal.
    variances = (reporting * influence.T).sum(axis=1)
    through_mean = (reporting @ mean_directions * mean_influence.T).sum(axis=1) / np.maximum(variances, 1e-300)
    through_mean = np.clip(through_mean, 0, 1)
    effective_subjects = np.empty(len(variances))
    for first in range(0, len(variances), _COLUMNS_AT_ONCE):
        some = slice(first, first + _COLUMNS_AT_ONCE)
        shares = leverages.shares_along(mean_influence[:, some])
        expected = shares / np.maximum(1 - shares, 1e-8) * through_mean[some] + (1 - through_mean[some]) / subjects
        effective_subjects[some] = expected.sum(axis=0) ** 2 / np.maximum((expected**2).sum(axis=0), 1e-300)
    return Jackknife(moves.T @ moves, np.maximum(effective_subjects - 1, 1))


def _free_directions(directions: Array, packing: Array) -> tuple[Array, Array]:
    """The mixtures of the mean's directions that no fixed parameter blocks: in coordinates, and as weights."""
    if not packing.size:
        return np.zeros((0, 0)), np.zeros((directions.shape[1], 0))
    nearest = lstsq(packing, directions, lapack_driver="gelsy")[0]
    _, misses, mixtures = np.linalg.svd(packing @ nearest - directions, full_matrices=False)
    mixing = mixtures[misses < 1e-5].T
    return nearest @ mixing, mixing


def _after_random_effects(rows: WorkingModel, design: Array, subjects: int) -> tuple[Array, Array]:
    """Rows R and their subjects, with Rᵢ′Rᵢ = Xᵢ′Vᵢ⁻¹Xᵢ: what is left of the design after a ridge regression on
    each subject's random effects, and that regression's coefficients."""
    root = np.sqrt(np.maximum(rows.information, 0))[:, None]
    fixed, random = root * design, root * rows.random_design
    by_subject, effects = _summing(rows.subject, subjects), random.shape[1]
    precision = np.stack([by_subject @ (random * column[:, None]) for column in random.T], axis=1) + np.eye(effects)
    cross = np.stack([by_subject @ (fixed * column[:, None]) for column in random.T], axis=1)
    coefficients = np.linalg.inv(precision) @ cross
    for effect in range(effects):
        fixed -= random[:, effect, None] * coefficients[rows.subject, effect]
    owners = np.r_[rows.subject, np.repeat(np.arange(subjects), effects)]
    return np.vstack([fixed, coefficients.reshape(subjects * effects, -1)]), owners


def _summing(owners: Array, subjects: int) -> csr_array:
    """The matrix that adds up each subject's rows."""
    return csr_array((np.ones(len(owners)), (owners, np.arange(len(owners)))), shape=(subjects, len(owners)))
