"""Starting values, from a linear mixed model of the total score fitted by moments.

Thresholds here are relative to the population's mean severity at baseline.
"""

import numpy as np
import pandas as pd
from scipy.special import logit, ndtri

from modelcore.common.types import DAYS_A_YEAR, Array
from modelcore.data.dataset import Dataset
from modelcore.fits.fit import Fit
from modelcore.irt.items import FittedItem
from modelcore.irt.model import IrtFit, IrtModel
from modelcore.parameters.variables import matrix

_LOGIT_PER_PROBIT = 1.7


def standardised(rows: Dataset) -> Array:
    """Scores with mean 0 and SD 1 for each item, and 0 where unanswered."""
    scores = rows.scores - np.nanmean(rows.scores, axis=0, dtype=float)
    scores[np.isnan(scores)] = 0
    return scores / np.sqrt(
        np.maximum((scores**2).sum(axis=0), 1e-9) / np.maximum(np.isfinite(rows.scores).sum(axis=0), 1)
    )


def rough_values(model: IrtModel, rows: Dataset) -> dict[str, float]:
    random, scores, codes = model.random_effects, standardised(rows), model.codes(rows)
    start = dict.fromkeys(random.scales, 0.0) | {f"sd[{effect}]": 0.7 * sd for effect, sd in random.typical.items()}
    variables = matrix(model.variables, rows.covariates)
    sizes = np.diff(rows.starts)
    subject_effects = {}
    for domain, severity in model.severities.items():
        start |= dict.fromkeys(severity.onset_names, max(model.last_day, 1) / 10) | {
            f"sd[{severity.prefix}intercept]": 1.0
        }
        own = [index for index, item in enumerate(model.items) if item.domain == domain]
        composite = _composite(scores[:, own])
        design = np.column_stack([np.ones(len(composite)), *severity.columns(start, variables, rows.days)])
        coefficients = np.linalg.lstsq(design, composite)[0]
        fitted = design @ coefficients
        effects = [
            name for name in (f"{severity.prefix}intercept", f"{severity.prefix}slope") if name in random.typical
        ]
        courses = np.column_stack([np.ones(len(composite)), rows.days / DAYS_A_YEAR * random.typical[effects[-1]]])[
            :, : len(effects)
        ]
        covariance, sums = _effects_covariance(composite - fitted, courses, rows.starts)
        signal = np.clip(fitted.var() + ((courses @ covariance) * courses).sum(axis=1).mean(), 0.1, 0.95)
        unit = np.sqrt(np.clip(covariance[0, 0], 0.1 * signal, None))
        subject_effects[effects[0]] = sums[:, 0] / sizes

        names = [term.name for term in severity.terms]
        start.update(zip(names, coefficients[1:] / unit * (not severity.anchored), strict=True))
        if len(effects) == 2:
            relative = np.sqrt(np.clip(covariance[1, 1] / unit**2, 0.4**2, 3**2))
            start[f"sd[{effects[1]}]"] = relative * random.typical[effects[1]]
        offset = (design[:, 1:] @ [start[name] for name in names]).mean() - severity.level(start)
        # A subject's other rows carry the same severity without this row's noise.
        others = np.repeat(np.add.reduceat(composite, rows.starts[:-1]), sizes) - composite
        stand_in = others / np.maximum(np.repeat(sizes, sizes) - 1, 1)
        stand_in = stand_in if stand_in @ composite > 0.05 * len(composite) else composite
        for index in own:
            answered = codes[index] >= 0
            loading = (
                scores[:, index] @ stand_in / answered.sum() / (composite @ stand_in / len(composite)) * np.sqrt(signal)
            )
            start |= _item_values(model.items[index], codes[index, answered], loading, unit / np.sqrt(signal), offset)
    if len(subject_effects) == 2 and (name := "corr[{},{}]".format(*subject_effects)) in start:
        one, other = subject_effects.values()
        start[name] = float(0.8 * one @ other / np.sqrt((one @ one) * (other @ other) + 1e-9))
    return start


def _composite(scores: Array) -> Array:
    """Normal scores of the first principal component, so that a floor does not bend it."""
    weights = np.linalg.eigh(scores.T @ scores)[1][:, -1]
    ranks = pd.Series((scores @ (weights if weights.sum() > 0 else -weights)).round(9)).rank().to_numpy()
    normal = ndtri(ranks / (len(ranks) + 1))
    return (normal - normal.mean()) / max(normal.std(), 1e-9)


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
    spread = np.sqrt(np.cov(item.scores, aweights=counts, ddof=0))
    polyserial = loading * spread * np.sqrt(2 * np.pi) / (np.diff(item.scores) @ np.exp(-(ndtri(below) ** 2) / 2))
    polyserial = np.copysign(np.clip(np.nan_to_num(abs(polyserial)), 0.05, 0.88), polyserial)
    stretch = 1 / np.sqrt(1 - polyserial**2)
    slope = _LOGIT_PER_PROBIT * polyserial * stretch * unit
    # The marginal curve is nearer to a probit the steeper the item is.
    cuts = (1 - polyserial**2) * logit(below) + polyserial**2 * _LOGIT_PER_PROBIT * ndtri(below)
    return dict(zip(item.parameter_names, [slope, *(stretch * cuts + slope * offset)], strict=True))


def carried_over(earlier: Fit | None, model: IrtModel) -> dict[str, float]:
    """An earlier fit's estimates, where they apply."""
    if not isinstance(earlier, IrtFit) or not earlier.converged or earlier.spec.items_from != model.spec.items_from:
        return {}
    values = earlier.values
    carried = {name: values[name] for name, parameter in earlier.parameters.items() if parameter.status != "boundary"}
    scores = {item.name: item.scores for item in model.items}
    for item in earlier.items:
        shift = values[item.slope_name] * earlier.severities[item.domain].level(values)
        for name in item.threshold_names():
            carried[name] -= shift
            if scores.get(item.name) != item.scores:
                del carried[name]
    return {name: value for name, value in carried.items() if value != 0}
