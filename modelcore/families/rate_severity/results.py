"""The paper's tables and figures, from a fit."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, ndtri

from modelcore.common.arguments import checks_kinds
from modelcore.common.types import Array, Values, silent
from modelcore.data.groups import EVERYONE
from modelcore.data.histories import Histories
from modelcore.diagnostics.baseline import characteristics
from modelcore.diagnostics.binning import grouped
from modelcore.estimation.intervals import Estimates, wald
from modelcore.families.rate_severity.fitting import fit_events
from modelcore.families.rate_severity.hazards import BASELINES
from modelcore.families.rate_severity.model import EventFit
from modelcore.families.rate_severity.regressions import both_regressions
from modelcore.parameters.variables import levels_of

HAZARD_RATIO = "Hazard ratio"
ACCELERATION = "Acceleration factor"
ODDS_RATIO = "Odds ratio of severe"
RATE, SHARE = "Events in the first year", "Share that is severe"
_RATIO_COLUMNS = ["term", "measure", "estimate", "lower", "upper", "p"]


def _measures(fit: EventFit) -> dict[str, str]:
    """Each kind of ratio that the fit has, with its component."""
    measures = {HAZARD_RATIO: "rate"} if BASELINES[fit.spec.hazard].proportional else {}
    measures |= {ACCELERATION: "rate", ODDS_RATIO: "severity"}
    return {measure: component for measure, component in measures.items() if component in fit.terms}


def _ratios_of(fit: EventFit, measure: str, contrasts: Array) -> pd.DataFrame:
    """`contrasts` has a row of weights on the coefficients of the measure's component for each ratio."""
    names = fit.names(_measures(fit)[measure])

    def logs(values: Values) -> Array:
        factor = {HAZARD_RATIO: fit.shape_in(values), ACCELERATION: -1, ODDS_RATIO: 1}[measure]
        return np.column_stack([factor * values[name] for name in names]) @ contrasts.T

    return _exponentiated(fit.estimates(logs)).assign(measure=measure)


def _exponentiated(logs: Estimates) -> pd.DataFrame:
    table = logs.frame()
    return np.exp(table[["estimate", "lower", "upper"]]).assign(p=table["p"])


def _arm_contrasts(fit: EventFit, component: str, arm: int, patients: Array) -> Array:
    """An arm against the reference, for patients with these rows of variables."""
    untreated = patients * [variable.column != fit.treatment for variable in fit.variables]
    place = list(fit.terms).index(component)
    return fit.designs_of(untreated + np.eye(len(fit.variables))[arm])[place] - fit.designs_of(untreated)[place]


def _typical_patient(fit: EventFit) -> Array:
    return np.array([[variable.typical / variable.per for variable in fit.variables]])


def _term_contrasts(fit: EventFit, component: str) -> tuple[list[str], Array]:
    """Every term but the intercept, the treatment's at the typical patient."""
    terms = fit.terms[component]
    contrasts = np.eye(len(terms))
    for row, term in enumerate(terms):
        if len(term) == 1 and fit.variables[term[0]].column == fit.treatment:
            contrasts[row] = _arm_contrasts(fit, component, term[0], _typical_patient(fit))[0]
    typical = [variable.typical for variable in fit.variables]
    return [fit.term_label(component, term, typical) for term in terms[1:]], contrasts[1:]


@checks_kinds
def ratios(fit: EventFit) -> pd.DataFrame:
    """Each term's effect as a ratio. A treatment that interacts has its ratios at the typical patient.

    Args:
        fit: A fit of the rate-severity model.

    Returns:
        A row for each `term` and `measure`, with its `estimate`, 95% `lower` and `upper`, and `p`. The measures are the
        hazard ratio exp(shape·β) where hazards are proportional, the acceleration factor exp(−β), and the odds ratio
        of an event being severe.
    """
    parts = []
    for measure, component in _measures(fit).items():
        labels, contrasts = _term_contrasts(fit, component)
        parts.append(_ratios_of(fit, measure, contrasts).assign(term=labels))
    return pd.concat(parts, ignore_index=True)[_RATIO_COLUMNS]


@checks_kinds
def interactions(fit: EventFit, points: int = 21) -> pd.DataFrame:
    """The treatment's ratios along each covariate that it interacts with, the others being typical.

    Args:
        fit: A fit of the rate-severity model.
        points: The number of values of a numeric covariate.

    Returns:
        The columns of `ratios`, with the `covariate` and its `group` or `value`. It is empty without interactions.
    """
    arms = [index for index, variable in enumerate(fit.variables) if variable.column == fit.treatment]
    parts = [pd.DataFrame(columns=["term", "measure", "covariate", "group", "value", *_RATIO_COLUMNS[2:]])]
    for measure, component in _measures(fit).items():
        for column in dict.fromkeys(fit.variables[index].column for index in fit.interacting(component)):
            labels, patients = _patients_along(fit, column, points)
            for arm in arms:
                table = _ratios_of(fit, measure, _arm_contrasts(fit, component, arm, patients))
                parts.append(table.assign(term=fit.variables[arm].label, covariate=column, **labels))
    return pd.concat(parts[1:] or parts, ignore_index=True)[parts[0].columns]


def _patients_along(fit: EventFit, column: str, points: int) -> tuple[dict[str, Any], Array]:
    """Typical patients but for one covariate, which runs through its groups or its range."""
    indices = [index for index, variable in enumerate(fit.variables) if variable.column == column]
    variable = fit.variables[indices[0]]
    if variable.binary:
        labels = {"group": levels_of(fit.variables, column), "value": np.nan}
        values = np.eye(len(indices) + 1)[:, 1:]
    else:
        values = np.linspace(*variable.bounds or (variable.typical,) * 2, points)[:, None]
        labels = {"group": None, "value": values[:, 0]}
    patients = np.repeat(_typical_patient(fit), len(values), axis=0)
    patients[:, indices] = values / variable.per
    return labels, patients


@checks_kinds
def conventional(fit: EventFit, data: Histories) -> pd.DataFrame:
    """The rate's terms by negative-binomial regression of the counts, and by Cox regression of the first event.

    Args:
        fit: A fit of the rate-severity model.
        data: The events that it was fitted to.

    Returns:
        The columns of `ratios`, with each regression's own errors.
    """
    rows = fit.rows(data)
    labels = [fit.term_label("rate", term) for term in fit.terms["rate"][1:]]
    if not labels:
        return pd.DataFrame(columns=_RATIO_COLUMNS)
    design, outcomes = fit.designs(rows.covariates)[0][:, 1:], fit.outcomes(rows)
    units = design.std(axis=0)
    standard = (design - design.mean(axis=0)) / units
    measures, parts = ("Rate ratio (negative binomial)", "Hazard ratio, first event (Cox)"), []
    with warnings.catch_warnings(action="ignore"):
        for measure, (estimate, se) in zip(measures, both_regressions(rows, outcomes, standard), strict=True):
            parts.append(_exponentiated(wald(estimate / units, se / units)).assign(term=labels, measure=measure))
    return pd.concat(parts, ignore_index=True)[_RATIO_COLUMNS]


def _natural(fit: EventFit, predictors: Array) -> dict[str, Array]:
    rate = {RATE: fit.expected(fit.values, predictors[..., 0], 1.0)}
    return rate | ({SHARE: expit(predictors[..., 1])} if len(fit.terms) == 2 else {})


@checks_kinds
def individuals(fit: EventFit, data: Histories, estimates: pd.DataFrame | None = None) -> pd.DataFrame:
    """Each subject's rate and severity, at their empirical Bayes estimates.

    Args:
        fit: A fit of the rate-severity model.
        data: The events that it was fitted to.
        estimates: `fit.subject_estimates(data)`, if it is at hand.

    Returns:
        A row for each subject, with their expected events in the first year and the share of them that is severe.
    """
    effects = fit.subject_estimates(data) if estimates is None else estimates
    return pd.DataFrame(
        _natural(fit, fit.predictors(fit.values, fit.rows(data).covariates) + effects.to_numpy()), effects.index
    )


def population(fit: EventFit, data: Histories) -> pd.DataFrame:
    """The same quantities over the random effects' own distribution, which is not shrunken.

    Rows are equally likely: every subject's covariates, with each effect at evenly spaced quantiles.
    """
    means = fit.predictors(fit.values, fit.rows(data).covariates)
    each = int(np.clip(400_000 // len(means), 4, 400))
    turns = (np.arange(len(means))[:, None] + 0.5) * (5**0.5 - 1) / 2 % 1  # each subject's quantiles interleave
    standard = ndtri((np.arange(each) + turns) / each)[..., None]
    spread = means[:, None] + standard * fit.random_effects.sds(fit.values)
    return pd.DataFrame({name: drawn.ravel() for name, drawn in _natural(fit, spread).items()})


def heterogeneity(subjects: pd.DataFrame, everyone: pd.DataFrame) -> pd.DataFrame:
    """Mean, coefficient of variation and 95% range, of `individuals` and of `population`."""
    rows = [
        (name, source, each.mean(), each.std() / each.mean(), *each.quantile([0.025, 0.975]))
        for name in subjects
        for source, each in (("Subjects' estimates (shrunken)", subjects[name]), ("Population", everyone[name]))
    ]
    return pd.DataFrame(rows, columns=["quantity", "of", "mean", "cv", "lower", "upper"])


@checks_kinds
def sensitivity(fit: EventFit, data: Histories) -> pd.DataFrame:
    """Refit with death counted otherwise, and with rate and severity as separate models.

    Args:
        fit: A fit of the rate-severity model.
        data: The events that it was fitted to.

    Returns:
        A row for each `measure` and `scenario`: the treatment's ratios, the correlation, and the coefficients of
        variation between subjects.
    """
    changes: dict[str, Values] = {}
    if data.died.any():
        changes["Death not an event" if fit.spec.death_is_severe else "Death as a severe event"] = {
            "death_is_severe": not fit.spec.death_is_severe
        }
    correlations = [parameter.name for parameter in fit.random_effects.pairs.values()]
    if correlations:
        changes["Separate models"] = {
            "random": "separate",
            "fixed": {name: value for name, value in fit.spec.fixed.items() if name not in correlations},
        }
    fits = {"As fitted": fit} | {
        name: fit_events(data, fit.spec.model_copy(update=change), fit, silent) for name, change in changes.items()
    }
    arms = tuple(variable.label for variable in fit.variables if variable.column == fit.treatment)
    parts = []
    for scenario, refit in fits.items():
        effects = ratios(refit)[lambda table: table["term"].str.startswith(arms)]
        if BASELINES[fit.spec.hazard].proportional:
            effects = effects[effects["measure"] != ACCELERATION]
        link = refit.table().filter(correlations, axis=0)[_RATIO_COLUMNS[2:]]
        subjects = individuals(refit, data)
        spread = {
            "measure": "CV: " + subjects.columns.str.lower(),
            "estimate": (subjects.std() / subjects.mean()).to_numpy(),
        }
        part = pd.concat([effects, link.assign(measure="Correlation of rate and severity"), pd.DataFrame(spread)])
        parts.append(part.assign(scenario=scenario if refit.converged else f"{scenario}, not converged"))
    table = pd.concat(parts, ignore_index=True)[["measure", "scenario", "term", *_RATIO_COLUMNS[2:]]]
    return table.iloc[pd.factorize(table["measure"])[0].argsort(kind="stable")].reset_index(drop=True)


def baseline_table(fit: EventFit, data: Histories, by: str | None = None) -> pd.DataFrame:
    """The numbers of subjects and of events, with their rates a year, then covariates and follow-up."""
    rows = fit.rows(data)
    counts = fit.outcomes(rows).counts(len(rows.subject_ids))
    years = rows.years_at_risk
    frequency = pd.Categorical.from_codes(np.minimum(counts[0], 6).astype(int), [*"012345", "6 or more"])
    table = characteristics(rows.covariates.assign(**{"Years at risk": years, "Events": frequency}), by)
    groups = {EVERYONE: np.ones(len(years), bool)}
    if by:
        labels = grouped(rows.covariates[by])
        groups |= {name: (labels == name).to_numpy() for name in labels.cat.categories}
    kinds = {"All events": counts[0]} | (
        {"Not severe": counts[1] - counts[2], "Severe": counts[2]} if fit.severe else {}
    )
    totals = [
        {"characteristic": f"{kind} (rate a year)"}
        | {
            name: f"{events[members].sum():,.0f} ({events[members].sum() / years[members].sum():.2f})"
            for name, members in groups.items()
        }
        for kind, events in kinds.items()
    ]
    return pd.concat([table[:1], pd.DataFrame(totals), table[1:]], ignore_index=True)
