"""The patients of a fitted study, one by one. Parameters are taken at their estimates."""

import numpy as np
import pandas as pd

from modelcore.common.arguments import checks_kinds
from modelcore.common.errors import refusal
from modelcore.common.types import DAYS_A_YEAR, Array, Tables
from modelcore.data.dataset import Dataset
from modelcore.diagnostics.binning import bin_numbers
from modelcore.diagnostics.settings import EventRule
from modelcore.estimation.intervals import Z95
from modelcore.irt.checks.exacerbations import Exacerbations
from modelcore.irt.model import IrtFit
from modelcore.irt.totals import HundredScale
from modelcore.parameters.variables import matrix


def _effects(fit: IrtFit, rows: Dataset, estimates: pd.DataFrame | None) -> dict[str, Array]:
    estimates = fit.subject_estimates(rows) if estimates is None else estimates
    return {name: estimates[name].to_numpy() for name in fit.random_effects.names}


def _row_severities(fit: IrtFit, domain: str, rows: Dataset, effects: dict[str, Array]) -> Array:
    variables = matrix(fit.variables, rows.covariates)
    return fit.severity_predictor(domain, rows.subject, variables, rows.days).at(fit.values, effects)


def _first_events(fit: IrtFit, rows: Dataset) -> Array:
    totals = HundredScale.of(fit.items, rows)(fit.totals(rows, ""))
    days = Exacerbations(rows, EventRule(), totals).first_events(totals)[0]
    return np.where(np.isfinite(days), days, np.nan)


def observed_shares(fit: IrtFit, data: Dataset, name: str, estimates: pd.DataFrame | None = None) -> pd.DataFrame:
    """The share of an item's answers with each score, in groups of rows of like estimated severity."""
    rows, item = fit.rows(data), fit.item(name)
    theta = _row_severities(fit, item.domain, rows, _effects(fit, rows, estimates))
    codes = item.codes(rows.scores[:, fit.items.index(item)])
    theta, codes = theta[codes >= 0], codes[codes >= 0]
    bins = bin_numbers(theta, int(np.clip(len(theta) // 30, 2, 12)))
    shares = (
        pd.DataFrame(np.eye(len(item.scores))[codes], columns=pd.Index(item.scores, name="score")).groupby(bins).mean()
    )
    shares.index = pd.Index(pd.Series(theta).groupby(bins).mean(), name="severity")
    return shares.stack().rename("observed").reset_index()


@checks_kinds
def patient_list(fit: IrtFit, data: Dataset, estimates: pd.DataFrame | None = None) -> pd.DataFrame:
    """Every patient's severity, progression and misfit.

    Args:
        fit: A fit of an item response model.
        data: The data that were fitted.
        estimates: `fit.subject_estimates(data)`, if it is at hand.

    Returns:
        A row for each patient. Progression is the expected total's change a year, without any shift, over the first
        year or the study if that is shorter. Misfit is the squared residuals over what the model expects of them, so 1
        is usual.
    """
    rows, values = fit.rows(data), fit.values
    effects, patients = _effects(fit, rows, estimates), np.arange(len(rows.subject_ids))
    at_baseline = matrix(fit.variables, rows.covariates)[rows.baseline_rows]
    horizon = min(DAYS_A_YEAR, max(fit.last_day, 1))
    last_days = rows.days[rows.starts[1:] - 1].round().astype(int)
    table = pd.DataFrame({"patient": rows.subject_ids, "records": np.diff(rows.starts), "last_day": last_days})
    for domain, severity in fit.severities.items():
        predictors = (
            fit.severity_predictor(domain, patients, at_baseline, np.full(len(patients), day)) for day in (0.0, horizon)
        )
        theta = np.array([predictor.at(severity.without_shifts(values), effects) for predictor in predictors])
        change = np.diff(fit.expected_total(values, domain, theta), axis=0)[0] * DAYS_A_YEAR / horizon
        names = (
            (f"{domain} percentile", f"{domain} points a year")
            if len(fit.severities) > 1
            else ("percentile", "points_a_year")
        )
        table[names[0]], table[names[1]] = severity.percentile(values, theta[0]).round(), change.round(1)
    table["misfit"] = _misfit(fit, rows, effects).round(2)
    return (
        table.assign(first_event_day=pd.array(_first_events(fit, rows), "Int64")) if fit.has_symptom_events else table
    )


def _misfit(fit: IrtFit, rows: Dataset, effects: dict[str, Array]) -> Array:
    values, (squares, variances) = fit.values, np.zeros((2, len(rows.days)))
    for domain in fit.severities:
        theta = _row_severities(fit, domain, rows, effects)
        grid = np.linspace(theta.min(), theta.max() + 1e-6, 400)
        for item, answers in zip(fit.items_of(domain), rows.scores.T[fit.is_of(domain)], strict=True):
            chances = item.probabilities(values, grid)
            mean, mean_square = (np.interp(theta, grid, chances @ np.power(item.scores, power)) for power in (1, 2))
            squares += np.nan_to_num((answers - mean) ** 2)
            variances += np.where(np.isfinite(answers), mean_square - mean**2, 0)
    return np.bincount(rows.subject, squares) / np.maximum(np.bincount(rows.subject, variances), 1e-9)


@checks_kinds
def patient(fit: IrtFit, data: Dataset, subject: str) -> Tables:
    """One patient's record.

    Args:
        fit: A fit of an item response model.
        data: The data that were fitted.
        subject: The patient's ID.

    Returns:
        Tables of their `answers` and `totals`, their `course` with its 95% band and its projection, and the first
        symptom-defined `event` of a diary.
    """
    rows = fit.rows(data)
    if subject not in rows.subject_ids:
        raise refusal("The fit has no such patient.", "Choose one from its list.")
    rows = rows.select([item.name for item in fit.items], rows.subject_ids[rows.subject] == subject)
    totals = [
        pd.DataFrame({"domain": name, "day": rows.days, "total": fit.totals(rows, name)}) for name in fit.severities
    ]
    answers = pd.DataFrame(rows.scores, pd.Index(rows.days, name="day"), [item.title for item in fit.items])
    event = pd.DataFrame({"day": _first_events(fit, rows) if fit.has_symptom_events else []}).dropna()
    return {
        "answers": answers.astype("Int64"),
        "totals": pd.concat(totals).dropna().reset_index(drop=True),
        "course": _course(fit, rows),
        "event": event.assign(scale=HundredScale.of(fit.items, rows).name),
    }


def _course(fit: IrtFit, rows: Dataset) -> pd.DataFrame:
    """Of the one patient whose rows these are, carried on for a quarter of the study with their last covariates."""
    values, random, last = fit.values, fit.random_effects, rows.days[-1]
    posterior = fit.likelihood(rows).at_values(values).posterior
    effects, root = random.entering(values, posterior.effects.T), posterior.loadings @ posterior.root[0]
    days = np.unique(
        np.r_[np.linspace(min(rows.days[0], 0), last, 50), last + np.linspace(0, max(fit.last_day, 1) / 4, 15)]
    )
    latest_rows = np.maximum(np.searchsorted(rows.days, days, "right") - 1, 0)
    variables, courses = matrix(fit.variables, rows.covariates)[latest_rows], []
    for domain in fit.severities:
        predictor = fit.severity_predictor(domain, np.zeros(len(days), int), variables, days)
        theta = predictor.at(values, effects) + np.outer([0, -Z95, Z95], predictor.sds(random, root @ root.T))
        for scale, curves in (("severity", theta), ("points", fit.expected_total(values, domain, theta))):
            limits = dict(zip(("estimate", "lower", "upper"), curves, strict=True))
            courses.append(
                pd.DataFrame({"domain": domain, "scale": scale, "day": days, **limits, "projected": days > last})
            )
    return pd.concat(courses, ignore_index=True)
