"""The paper's tables and figures, from a fit."""

import warnings

import numpy as np
import pandas as pd
from scipy.special import expit, ndtri

from modelcore.base import Array, Values, silent
from modelcore.data.histories import Histories
from modelcore.diagnostics.baseline import characteristics
from modelcore.diagnostics.binning import EVERYONE, grouped
from modelcore.families.rate_severity.fitting import fit_events
from modelcore.families.rate_severity.hazards import BASELINES
from modelcore.families.rate_severity.model import EventFit
from modelcore.families.rate_severity.regressions import both_regressions
from modelcore.fits import interval, p_value

HAZARD_RATIO = "Hazard ratio"
ACCELERATION = "Acceleration factor"
ODDS_RATIO = "Odds ratio of severe"
RATE, SHARE = "Events in the first year", "Share that is severe"
_RATIO_COLUMNS = ["term", "measure", "estimate", "lower", "upper", "p"]


def ratios(fit: EventFit) -> pd.DataFrame:
    """Each term's hazard ratio exp(shape·β), where hazards are proportional, its exp(−β), and its odds ratio."""
    measures = {ACCELERATION: "rate", ODDS_RATIO: "severity"}
    measures = ({HAZARD_RATIO: "rate"} if BASELINES[fit.spec.hazard].proportional else {}) | measures
    rows = [
        (fit.term_label(term), measure, name)
        for measure, component in measures.items()
        if component in fit.terms
        for term, name in zip(fit.terms[component], fit.names(component), strict=True)
        if term
    ]

    def logs(values: Values) -> Array:
        factors = {HAZARD_RATIO: values.get("shape", 1.0), ACCELERATION: -1, ODDS_RATIO: 1}
        return np.array([factors[measure] * values[name] for _, measure, name in rows])

    estimate, se, _ = fit.delta(logs)
    limits = fit.t_intervals(estimate, se)
    table = pd.DataFrame([row[:2] for row in rows], columns=_RATIO_COLUMNS[:2])
    return table.assign(
        estimate=np.exp(estimate), lower=np.exp(limits["lower"]), upper=np.exp(limits["upper"]), p=limits["p"]
    )


def conventional(fit: EventFit, data: Histories) -> pd.DataFrame:
    """The rate's terms by negative-binomial regression of the counts, and by Cox regression of the first event."""
    rows = fit.rows(data)
    labels = [fit.term_label(term) for term in fit.terms["rate"][1:]]
    if not labels:
        return pd.DataFrame(columns=_RATIO_COLUMNS)
    design, outcomes = fit.designs(rows.covariates)[0][:, 1:], fit.outcomes(rows)
    units = design.std(axis=0)
    standard = (design - design.mean(axis=0)) / units
    measures, parts = ("Rate ratio (negative binomial)", "Hazard ratio, first event (Cox)"), []
    with warnings.catch_warnings(action="ignore"):
        for measure, own in zip(measures, both_regressions(rows, outcomes, standard), strict=True):
            columns = [labels, measure, *np.exp([own[0], *interval(*own)] / units), p_value(*own)]
            parts.append(pd.DataFrame(dict(zip(_RATIO_COLUMNS, columns, strict=True))))
    return pd.concat(parts, ignore_index=True)


def _natural(fit: EventFit, predictors: Array) -> dict[str, Array]:
    rate = {RATE: fit.expected(fit.values, predictors[..., 0], 1.0)}
    return rate | ({SHARE: expit(predictors[..., 1])} if len(fit.terms) == 2 else {})


def individuals(fit: EventFit, data: Histories, estimates: pd.DataFrame | None = None) -> pd.DataFrame:
    """Each subject's yearly rate and severe share, at their empirical Bayes estimates."""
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
    return pd.DataFrame({name: own.ravel() for name, own in _natural(fit, spread).items()})


def heterogeneity(subjects: pd.DataFrame, everyone: pd.DataFrame) -> pd.DataFrame:
    """Mean, coefficient of variation and 95% range, of `individuals` and of `population`."""
    rows = [
        (name, source, own[name].mean(), own[name].std() / own[name].mean(), *own[name].quantile([0.025, 0.975]))
        for name in subjects
        for source, own in (("Subjects' estimates (shrunken)", subjects), ("Population", everyone))
    ]
    return pd.DataFrame(rows, columns=["quantity", "of", "mean", "cv", "lower", "upper"])


def sensitivity(fit: EventFit, data: Histories) -> pd.DataFrame:
    """The treatment's effects, the correlation and the CVs: as fitted, with death counted otherwise, and separately."""
    changes: dict[str, Values] = {}
    if data.died.any():
        changes["Death not an event" if fit.spec.death_is_severe else "Death as a severe event"] = {
            "death_is_severe": not fit.spec.death_is_severe
        }
    if "corr[rate,severity]" in fit.parameters:
        changes["Separate models"] = {
            "random": "separate",
            "fixed": {name: value for name, value in fit.spec.fixed.items() if "corr[" not in name},
        }
    fits = {"As fitted": fit} | {
        name: fit_events(data, fit.spec.model_copy(update=change), fit, silent) for name, change in changes.items()
    }
    arms = [variable.label for variable in fit.variables if variable.column == fit.treatment]
    parts = []
    for scenario, own in fits.items():
        effects = ratios(own)[lambda table: table["term"].isin(arms)]
        effects = effects[(effects["measure"] != ACCELERATION) | (not BASELINES[fit.spec.hazard].proportional)]
        link = (
            own.table()
            .filter(like="corr[", axis=0)[_RATIO_COLUMNS[2:]]
            .assign(measure="Correlation of rate and severity")
        )
        each = individuals(own, data)
        spread = pd.DataFrame(
            {"measure": "CV: " + each.columns.str.lower(), "estimate": (each.std() / each.mean()).to_numpy()}
        )
        parts.append(
            pd.concat([effects, link, spread]).assign(scenario=scenario + ", not converged" * (not own.converged))
        )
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
            name: f"{own[members].sum():,.0f} ({own[members].sum() / years[members].sum():.2f})"
            for name, members in groups.items()
        }
        for kind, own in kinds.items()
    ]
    return pd.concat([table[:1], pd.DataFrame(totals), table[1:]], ignore_index=True)
