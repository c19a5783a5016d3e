"""Starting values, from a linear mixed model of a composite score that is fitted by moments.

Thresholds here are relative to the population's mean severity at baseline.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import logit, ndtri

from modelcore.common.types import Array
from modelcore.data.dataset import Dataset
from modelcore.fits.fit import Fit
from modelcore.irt.items import FittedItem
from modelcore.irt.model import IrtFit, IrtModel
from modelcore.parameters.variables import matrix

_LOGIT_PER_PROBIT = 1.7


class _RoughDomain(NamedTuple):
    values: dict[str, float]
    intercept: str  # the name of its random intercept
    subject_levels: Array  # each subject's mean residual


def standardised(rows: Dataset) -> Array:
    """Scores with mean 0 and SD 1 for each item, and 0 where unanswered."""
    scores = rows.scores - np.nanmean(rows.scores, axis=0, dtype=float)
    scores[np.isnan(scores)] = 0
    answers = np.maximum(np.isfinite(rows.scores).sum(axis=0), 1)
    return scores / np.sqrt(np.maximum((scores**2).sum(axis=0), 1e-9) / answers)


def rough_values(model: IrtModel, rows: Dataset) -> dict[str, float]:
    random, scores, codes = model.random_effects, standardised(rows), model.codes(rows)
    start = {effect.sd_name: 0.7 * effect.typical_sd for effect in random.effects if not effect.is_standard}
    domains = [
        _rough_domain(model, domain, rows, scores[:, model.is_of(domain)], codes[model.is_of(domain)])
        for domain in model.severities
    ]
    for domain in domains:
        start |= domain.values
    levels = {random.names.index(domain.intercept): domain.subject_levels for domain in domains}
    for (row, column), correlation in random.pairs.items():
        if row in levels and column in levels:
            one, other = levels[row], levels[column]
            start[correlation.name] = float(0.8 * one @ other / np.sqrt((one @ one) * (other @ other) + 1e-9))
    return start


def _rough_domain(model: IrtModel, domain: str, rows: Dataset, scores: Array, codes: Array) -> _RoughDomain:
    severity, composite = model.severities[domain], _composite(scores)
    variables = matrix(model.variables, rows.covariates)
    predictor = model.severity_predictor(domain, rows.subject, variables, rows.days)
    intercept, *slopes = [effect for effect in model.random_effects.shown if effect.name in predictor.courses]
    values = dict(predictor.typical) | ({intercept.sd_name: 1.0} if severity.anchored else {})

    # The mean by least squares, and the effects' covariance from its residuals, in units of their typical SDs.
    columns = severity.columns(values, variables, rows.days)
    design = np.column_stack([np.ones(len(composite)), *columns.values()])
    coefficients = np.linalg.lstsq(design, composite)[0]
    fitted = design @ coefficients
    courses = np.column_stack([predictor.courses[effect.name] * effect.typical_sd for effect in (intercept, *slopes)])
    covariance, sums = _effects_covariance(composite - fitted, courses, rows.starts)
    signal = np.clip(fitted.var() + ((courses @ covariance) * courses).sum(axis=1).mean(), 0.1, 0.95)
    unit = np.sqrt(np.clip(covariance[0, 0], 0.1 * signal, None))  # of θ, in the composite

    in_theta = np.zeros(len(columns)) if severity.anchored else coefficients[1:] / unit
    values.update(zip(columns, in_theta, strict=True))
    for index, slope in enumerate(slopes, 1):
        values[slope.sd_name] = np.sqrt(np.clip(covariance[index, index] / unit**2, 0.4**2, 3**2)) * slope.typical_sd

    offset = (design[:, 1:] @ in_theta).mean() - severity.level(values)
    stand_in = _stand_in(composite, rows.starts)
    for item, of_item, item_codes in zip(model.items_of(domain), scores.T, codes, strict=True):
        answered = item_codes[item_codes >= 0]
        loading = of_item @ stand_in / len(answered) / (composite @ stand_in / len(composite)) * np.sqrt(signal)
        values |= _item_values(item, answered, loading, unit / np.sqrt(signal), offset)
    return _RoughDomain(values, intercept.name, sums[:, 0] / np.diff(rows.starts))


def _composite(scores: Array) -> Array:
    """Normal scores of the first principal component, so that a floor does not bend it."""
    weights = np.linalg.eigh(scores.T @ scores)[1][:, -1]
    ranks = pd.Series((scores @ (weights if weights.sum() > 0 else -weights)).round(9)).rank().to_numpy()
    normal = ndtri(ranks / (len(ranks) + 1))
    return (normal - normal.mean()) / max(normal.std(), 1e-9)


def _stand_in(composite: Array, starts: Array) -> Array:
    """The mean of a subject's other rows, which carries the same severity without this row's noise."""
    sizes = np.diff(starts)
    others = np.repeat(np.add.reduceat(composite, starts[:-1]), sizes) - composite
    means = others / np.maximum(np.repeat(sizes, sizes) - 1, 1)
    return means if means @ composite > 0.05 * len(composite) else composite


def _effects_covariance(residuals: Array, courses: Array, starts: Array) -> tuple[Array, Array]:
    """Least squares on the products of a subject's different rows, and each subject's sums of residual × course."""
    size, firsts = courses.shape[1], starts[:-1]
    squares = courses[:, :, None] * courses[:, None]
    sums = np.add.reduceat(residuals[:, None] * courses, firsts)
    totals = np.add.reduceat(squares, firsts)
    if len(firsts) == len(residuals):
        return np.eye(size) * 0.9 * residuals.var(), sums
    normal = np.einsum("sac,sbd->abcd", totals, totals) - np.einsum("rac,rbd->abcd", squares, squares)
    products = sums.T @ sums - np.tensordot(residuals**2, squares, 1)
    return np.linalg.lstsq(normal.reshape(size**2, -1), products.ravel())[0].reshape(size, size), sums


def _item_values(item: FittedItem, codes: Array, loading: float, unit: float, offset: float) -> dict[str, float]:
    """From the polyserial correlation with severity, and the scores' frequencies."""
    counts = np.bincount(codes, minlength=len(item.scores)) + 0.5
    below = counts.cumsum()[:-1] / counts.sum()
    sd = np.sqrt(np.cov(item.scores, aweights=counts, ddof=0))
    polyserial = loading * sd * np.sqrt(2 * np.pi) / (np.diff(item.scores) @ np.exp(-(ndtri(below) ** 2) / 2))
    polyserial = np.copysign(np.clip(np.nan_to_num(abs(polyserial)), 0.05, 0.88), polyserial)
    stretch = 1 / np.sqrt(1 - polyserial**2)
    discrimination = _LOGIT_PER_PROBIT * polyserial * stretch * unit
    # The marginal curve is nearer to a probit the steeper the item is.
    cuts = (1 - polyserial**2) * logit(below) + polyserial**2 * _LOGIT_PER_PROBIT * ndtri(below)
    return dict(zip(item.parameter_names, [discrimination, *(stretch * cuts + discrimination * offset)], strict=True))


def carried_over(earlier: Fit | None, model: IrtModel) -> dict[str, float]:
    """An earlier fit's estimates, where they apply."""
    if not isinstance(earlier, IrtFit) or not earlier.converged or earlier.spec.items_from != model.spec.items_from:
        return {}
    values, scores = earlier.values, {item.name: item.scores for item in model.items}
    levels = {domain: severity.level(values) for domain, severity in earlier.severities.items()}
    for item in earlier.items:
        shift = values[item.discrimination_name] * levels[item.domain]
        for name in item.threshold_names():
            values[name] = values[name] - shift if scores.get(item.name) == item.scores else 0.0
    inside = (each for each in earlier.declared() if earlier.parameters[each.name].status != "boundary")
    by_identity = {parameter.identity: values[parameter.name] for parameter in inside}
    return {each.name: by_identity[each.identity] for each in model.declared() if by_identity.get(each.identity)}
