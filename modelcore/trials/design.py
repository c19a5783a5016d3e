"""What simulated trials of every model share: their patients, their parameters and their results."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple, Protocol, TypeVar

import numpy as np
import pandas as pd
from scipy.optimize import brentq, minimize
from scipy.special import logsumexp, ndtri, softmax

from modelcore.common.errors import InputError, refusal
from modelcore.common.types import Array, Tables, Values, silent
from modelcore.common.words import listing
from modelcore.data.arms import Arms
from modelcore.data.dataset import Data
from modelcore.estimation.estimate import Fitted, estimate
from modelcore.estimation.intervals import Estimates, robust_root
from modelcore.estimation.objective import Objective
from modelcore.fits.fit import Fit
from modelcore.fits.model import Study
from modelcore.parameters.declaration import Parameter, Scale
from modelcore.trials.scenario import Scenario

F = TypeVar("F", bound=Fit)
ARM = "arm"
LEAST_ELIGIBLE = 0.03


class Analysis(NamedTuple):
    title: str
    estimand: str


class Design(Protocol):
    """A scenario on a fitted or published model. `strength` multiplies every arm's effect."""

    settings: ClassVar[frozenset[str]]  # of a Scenario and its arms, beyond those of every model
    analyses: dict[str, Analysis]
    values: Values  # of the model, with the scenario's overrides
    per_second: float  # trials, roughly

    def __init__(self, fit: Any, scenario: Scenario) -> None: ...

    @staticmethod
    def starting_point(fit: Any) -> dict[str, Any]:
        """The settings that the page opens with."""

    def simulate(self, values: Values, strength: float, generator: np.random.Generator) -> Data: ...

    def analyse(self, trial: Any) -> Array:
        """[analysis, arm after the first, estimate / SE / degrees of freedom]; NaN for a fit that failed."""

    def truths(self) -> Array:
        """[analysis, arm after the first]."""

    def course(self, data: Any = None) -> Tables:
        """What the trial would show. `data` are those of the fit, if it has any."""


class _Stratified(np.random.Generator):
    def standard_normal(self, size: Any = None, dtype: Any = None, out: Any = None) -> Any:
        return ndtri((super().standard_normal(size).argsort().argsort() + 0.5) / size[-1])


def reference_generator() -> np.random.Generator:
    """For the large cohort that stands for the population: its random effects are shuffled normal quantiles."""
    return _Stratified(np.random.SFC64(2019))


def starting_arms(fitted: Arms | None, **effect: float) -> list[dict[str, Any]]:
    """The first is the fit's control, under its own name if that says anything."""
    name = fitted.control[:60] if fitted and fitted.control else "Placebo"
    if name.casefold() in ("0", "n", "no", "false"):
        name = "Placebo"
    elif len(name) == 1:
        name = f"Control ({name})"
    return [{"name": name}, {"name": "New" if name.casefold() == "active" else "Active", **effect}]


def _open_to_overrides(fit: Fit) -> list[Parameter]:
    """Not the items, nor the treatment of the study that was fitted."""
    return [each for each in fit.declared() if each.role in ("structural", "variance") and not each.hidden]


def overridable(fit: Fit) -> dict[str, Fitted]:
    """What a scenario may override, as it is reported and as it is in the control arm."""
    reported = fit.derived(fit.in_control_arm().values)
    return {
        each.reported_name: fit.parameters[each.name].model_copy(
            update={"estimate": float(reported[each.reported_name])}
        )
        for each in _open_to_overrides(fit)
    }


def overridden(fit: Fit, scenario: Scenario) -> Values:
    """The fit's values with the scenario's overrides, which go by the names that are reported."""
    allowed = {parameter.reported_name: parameter for parameter in _open_to_overrides(fit)}
    for name, value in scenario.overrides.items():
        if name not in allowed:
            raise refusal(f"There is no parameter {name} to override.", f"Choose from {listing(allowed, 30)}.")
        if wanted := allowed[name].refuses(value):
            raise refusal(f"{name} is set to {value:g}.", f"Give it {wanted}.")
    return fit.values | fit.as_estimated(scenario.overrides)


def drawn_values(fit: Fit, values: Values, generator: np.random.Generator) -> Values:
    """From the fit's uncertainty, on the scales of its intervals. An overridden value stays as it is."""
    if fit.covariance is None:
        return values
    root = robust_root(np.array(fit.covariance), np.array(fit.sandwich or fit.covariance))
    steps = dict(zip(fit.parameters, root @ generator.standard_normal(root.shape[1]), strict=True))
    drawn = dict(values)
    for parameter in fit.declared():
        name, fitted = parameter.name, fit.parameters[parameter.name]
        if fitted.status == "estimated" and values[name] == fitted.estimate:
            drawn[name] = _moved(fitted.estimate, steps[name], parameter.scale)
    return drawn


def _moved(estimate: float, step: float, scale: Scale) -> float:
    if scale == "correlation":
        return np.tanh(np.arctanh(estimate) + step / (1 - estimate**2))
    if scale == "positive":
        return estimate * np.exp(np.clip(step / estimate, -3, 3))
    return abs(estimate + step) if scale == "sd" else estimate + step


def covariate_columns(names: Sequence[str], taken: Sequence[str]) -> list[str]:
    """What a simulated trial calls its covariates: their own names, where it has no other column of that name."""
    others = {name.casefold() for name in ("id", "day", ARM, *taken)}
    return [f"{name} (covariate)" if name.casefold() in others else name for name in names]


def mixed(names: list[str], patterns: Array, shares: Array, mix: dict[str, float]) -> Array:
    """The shares nearest to the study's (by exponential tilting) that give some covariates the wanted means."""
    if unknown := [name for name in mix if name not in names]:
        raise refusal(f"The model has no covariate {listing(unknown)}.", f"It has {listing(names, 20) or 'none'}.")
    if not mix:
        return shares
    columns = patterns[:, [names.index(name) for name in mix]]
    gaps = (columns - list(mix.values())) / np.maximum(np.ptp(columns, axis=0), 1e-9)

    def dual(tilt: Array) -> tuple[float, Array]:
        return logsumexp(gaps @ tilt, b=shares), softmax(gaps @ tilt + np.log(shares)) @ gaps

    tilt = minimize(dual, np.zeros(len(mix)), jac=True, method="L-BFGS-B", bounds=[(-200, 200)] * len(mix), tol=1e-12).x
    if np.abs(dual(tilt)[1]).max() > 2e-3:
        ranges = (f"{name} {seen.min():g} to {seen.max():g}" for name, seen in zip(mix, columns.T, strict=True))
        raise refusal("The model's population cannot give this mix of covariates.", f"Stay within {listing(ranges)}.")
    return softmax(gaps @ tilt + np.log(shares))


def evenly(shares: Array, count: int) -> Array:
    """Positions that have these shares as nearly as can be, in an order that keeps every run of them mixed."""
    return np.minimum(
        np.searchsorted(shares.cumsum(), (np.arange(count) + 0.5) * (5**0.5 - 1) / 2 % 1), len(shares) - 1
    )


def check_eligible(share: float) -> None:
    if share < LEAST_ELIGIBLE:
        cause = f"Only {share:.1%} of the population meets the entry criteria; the least is {LEAST_ELIGIBLE:.0%}."
        raise refusal(cause, "Widen them.")


def screened(scenario: Scenario, eligible_share: float) -> Array:
    """Each screened patient's arm: nearly always enough of them to fill it."""
    sizes = np.array([arm.size for arm in scenario.arms])
    return np.repeat(
        range(len(sizes)), np.ceil((sizes + 4 * np.sqrt(sizes * (1 - eligible_share))) / eligible_share).astype(int)
    )


def enrolled(scenario: Scenario, arms: Array, eligible: Array) -> Array | None:
    """The first eligible patients of each arm; None if there are too few."""
    places = pd.Series(eligible).groupby(arms).cumsum().to_numpy()
    chosen = eligible & (places <= np.array([arm.size for arm in scenario.arms])[arms])
    return chosen if chosen.sum() == scenario.patients else None


def dropout_hazard(share: float, exposures: Array) -> float:
    """The factor by which these cumulative hazards make that share of patients leave."""
    if share == 0:
        return 0.0
    return float(np.exp(brentq(lambda log: -np.expm1(-np.exp(log) * exposures).mean() - share, -60, 60, xtol=1e-6)))


def arm_column(scenario: Scenario, arms: Array) -> pd.Categorical:
    return pd.Categorical.from_codes(arms, [arm.name for arm in scenario.arms])


def figures_of(estimates: Estimates) -> Array:
    """As `Design.analyse` gives them, on a new last axis."""
    return np.stack([estimates.estimate, estimates.se, estimates.degrees_of_freedom], axis=-1)


def refitted(kind: type[F], pose: Callable[[], tuple[Any, Study, Objective]], start: Values) -> F | None:
    """A trial's fit, from values near those that made it, which go by identity. None unless it converges."""
    try:
        model, study, objective = pose()
        near = {each.name: start[each.identity] for each in objective.parameters if start.get(each.identity)}
        fields = estimate(replace(objective, start=objective.start | near), silent)
    except (InputError, np.linalg.LinAlgError):
        return None
    return kind(**dict(model), **fields, study=study) if fields["converged"] else None
