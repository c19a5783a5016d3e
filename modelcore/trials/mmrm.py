"""The mixed model for repeated measures: a regression at each visit, and an unstructured covariance, by REML."""

import numpy as np

from modelcore.common.types import Array

_MOST_STEPS = 500


def mmrm(outcomes: Array, design: Array) -> tuple[Array, Array, int]:
    """The last visit's coefficients, their standard errors, and its residual degrees of freedom.

    `outcomes` is subjects × visits with NaN for a missed one. EM takes the missing outcomes and the coefficients as
    unknown, and sees the data only through sums for each pattern of visits.
    """
    seen = np.isfinite(outcomes)
    visits, terms = outcomes.shape[1], design.shape[1]
    if seen.sum(axis=0).min() <= terms + visits:
        raise np.linalg.LinAlgError("too few subjects for the covariance")
    patterns, pattern = np.unique(seen, axis=0, return_inverse=True)
    both = np.hstack([design, np.where(seen, outcomes, 0)])
    sums = np.array([both[pattern == index].T @ both[pattern == index] for index in range(len(patterns))])
    xx = sums[:, :terms, :terms]
    xy = sums[:, :terms, terms:]
    yy = sums[:, terms:, terms:]
    pairs, counts = patterns[:, :, None] & patterns[:, None], np.bincount(pattern)
    covariance = np.diag(np.nanvar(outcomes, axis=0))
    for _ in range(_MOST_STEPS):
        weights = np.linalg.inv(np.where(pairs, covariance, np.eye(visits))) * pairs
        information = np.tensordot(weights, xx, (0, 0)).transpose(0, 2, 1, 3).reshape(visits * terms, -1)
        uncertainty = np.linalg.inv(information)
        coefficients = (uncertainty @ (xy @ weights).sum(axis=0).T.ravel()).reshape(visits, terms)
        blocks = uncertainty.reshape(visits, terms, visits, terms)
        cross = coefficients @ xy
        squares = yy - cross - cross.transpose(0, 2, 1) + coefficients @ xx @ coefficients.T
        squares += np.tensordot(xx, blocks, ([1, 2], [1, 3]))
        step = covariance @ (weights @ squares @ weights - counts[:, None, None] * weights).sum(axis=0) @ covariance
        covariance = covariance + (step + step.T) / (2 * seen.any(axis=1).sum())
        if np.abs(step).max() < 1e-7 * len(outcomes) * np.diag(covariance).min():
            variances = np.diag(blocks[-1, :, -1])
            if (variances > 0).all():
                return coefficients[-1], np.sqrt(variances), int(seen[:, -1].sum()) - terms
            break
    raise np.linalg.LinAlgError("the covariance did not settle")
