"""One patient's outlook, over the joint posterior of both random effects."""

from collections.abc import Mapping
from typing import Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator
from scipy.special import expit, gammaln, log_expit, softmax, xlogy

from modelcore.common.arguments import checks_kinds
from modelcore.common.errors import refusal, validated
from modelcore.common.types import Array, Frozen
from modelcore.common.words import listing
from modelcore.families.rate_severity.model import EventFit
from modelcore.parameters.variables import levels_of

MOST = 5  # counts from here on share a row
_AXIS = np.linspace(-8, 8, 161)


class History(Frozen):
    """The events of a past period that began at entry, and the period to come."""

    past_years: float = Field(0, ge=0, le=50)
    events: int = Field(0, ge=0, le=200)  # of any severity
    severe: int = Field(0, ge=0)
    ungraded: int = Field(0, ge=0)  # events of unknown severity
    horizon_years: float = Field(1, gt=0, le=50)

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if self.severe + self.ungraded > self.events:
            raise ValueError("There are more severe and ungraded events than events in all")
        if self.events and not self.past_years:
            raise ValueError("Events need a past period that is longer than zero")
        return self


def bounds_of(fit: EventFit, column: str) -> tuple[float, float] | None:
    """The range of a number in the study, where the fit has it."""
    return next(variable.bounds for variable in fit.variables if variable.column == column)


def _checked(fit: EventFit, column: str, value: float | str) -> float | str:
    """As the fit codes it. A value that the study did not have is refused."""
    if levels := levels_of(fit.variables, column):
        level = value if isinstance(value, str) else f"{value:.12g}"
        if level not in levels:
            raise refusal(f"The study has no group “{level}”.", f"Choose from {listing(levels)}.", column=column)
        return level if isinstance(fit.typical[column], str) else float(level)
    if isinstance(value, str) or not np.isfinite(value):
        raise refusal(f"“{value}” is not one of its values.", "Give a number.", column=column)
    low, high = bounds_of(fit, column) or (-np.inf, np.inf)
    if not low <= value <= high:
        cause = f"The study had no patient near {value:g}, so it cannot speak for one."
        raise refusal(cause, f"Give a value from {low:g} to {high:g}.", column=column)
    return value


def _predictors(fit: EventFit, covariates: Mapping[str, float | str]) -> Array:
    if unknown := covariates.keys() - fit.typical.keys():
        raise refusal(
            f"The fit has no covariate {listing(sorted(unknown))}.", f"It has {listing(fit.typical, 30) or 'none'}."
        )
    patient = fit.typical | {column: _checked(fit, column, value) for column, value in covariates.items()}
    return fit.predictors(fit.values, pd.DataFrame([patient]))[0]


def _poisson(counts: Array, mean: Array) -> Array:
    return np.exp(xlogy(counts[:, None], mean) - mean - gammaln(counts[:, None] + 1))


@checks_kinds
def outlook(
    fit: EventFit, covariates: Mapping[str, float | str] | None = None, **history: float
) -> dict[str, pd.DataFrame]:
    """One patient's events to come, under each treatment from now on.

    Args:
        fit: A fit of the rate-severity model.
        covariates: The patient's, by column. Those left out are typical. The treatment is that of the past period.
        **history: `past_years` since entry, with their `events`, of which some were `severe` or `ungraded`; and the
            `horizon_years` to look ahead.

    Returns:
        The tables `summary`, with the expected events and the chances of at least one and two, and `counts`, with
        the chance of each number of events and of severe ones.
    """
    known = validated(History, history)
    covariates, values, size = dict(covariates or {}), fit.values, len(fit.terms)
    standard = np.stack(np.meshgrid(*[_AXIS] * size), axis=-1).reshape(-1, size)
    effects = standard @ fit.random_effects.loadings(values).T
    past = _predictors(fit, covariates) + effects
    so_far = fit.expected(values, past[:, 0], known.past_years)
    log_posterior = xlogy(known.events, so_far) - so_far - (standard**2).sum(axis=1) / 2
    if size == 2:
        log_posterior += known.severe * log_expit(past[:, 1]) + (
            known.events - known.ungraded - known.severe
        ) * log_expit(-past[:, 1])
    weights, counts = softmax(log_posterior), np.arange(MOST)

    arm = fit.treatment
    changes = {f"{arm}: {level}": {str(arm): level} for level in levels_of(fit.variables, arm)} or {"As now": {}}
    summaries, tables = [], []
    for label, change in changes.items():
        ahead = _predictors(fit, covariates | change) + effects
        coming = np.diff(
            [
                fit.expected(values, ahead[:, 0], years)
                for years in (known.past_years, known.past_years + known.horizon_years)
            ],
            axis=0,
        )[0]
        severe = coming * expit(ahead[:, 1]) if size == 2 else 0 * coming
        for kind, mean in list({"All": coming, "Severe": severe}.items())[:size]:
            none, one = _poisson(counts[:2], mean) @ weights
            summaries.append((label, kind, mean @ weights, 1 - none, 1 - none - one))
        # Given the effects, the severe and the other events are independent Poisson counts.
        of_severe = _poisson(counts, severe) * weights
        apart = _poisson(counts, coming - severe) @ of_severe.T
        joint = np.zeros((MOST + 1, MOST + 1))
        for count in counts:
            joint[count:MOST, count] = apart[: MOST - count, count]
        joint[MOST] = np.maximum(np.r_[of_severe.sum(axis=1), 1 - of_severe.sum()] - joint.sum(axis=0), 0)
        names = np.array([*map(str, counts), f"{MOST} or more"])
        events, severes = np.tril_indices(MOST + 1)
        table = pd.DataFrame(
            {"treatment": label, "events": names[events], "severe": names[severes], "chance": joint[events, severes]}
        )
        tables.append(table if size == 2 else table[severes == 0])
    columns = ["treatment", "events", "expected", "at_least_one", "at_least_two"]
    return {"summary": pd.DataFrame(summaries, columns=columns), "counts": pd.concat(tables, ignore_index=True)}
