"""The patients of a fitted study, one by one. Parameters are taken at their estimates."""

import numpy as np
import pandas as pd

from modelcore.common.errors import refusal
from modelcore.common.types import DAYS_A_YEAR, Array, Tables
from modelcore.data.dataset import Dataset
from modelcore.diagnostics.binning import bin_numbers
from modelcore.diagnostics.settings import EventRule
from modelcore.estimation.intervals import Z95
from modelcore.estimation.marginal import posterior_at
from modelcore.irt.checks.exacerbations import Exacerbations
from modelcore.irt.model import IrtFit
from modelcore.irt.totals import HundredScale
from modelcore.parameters.variables import matrix


def _courses(fit: IrtFit, domain: str, days: Array) -> Array:
    """Days × random effects: what each adds to this domain's θ."""
    prefix = fit.severities[domain].prefix
    own = {f"{prefix}intercept": np.ones(len(days)), f"{prefix}slope": days / DAYS_A_YEAR}
    return np.column_stack([own.get(effect, np.zeros(len(days))) for effect in fit.random_effects.effects])


def _severities(fit: IrtFit, domain: str, variables: Array, days: Array, effects: Array, shifts: bool = True) -> Array:
    severity = fit.severities[domain]
    values = fit.values if shifts else severity.without_shifts(fit.values)
    return severity.mean(values, variables, days) + (_courses(fit, domain, days) * effects).sum(axis=1)


def _effects(fit: IrtFit, rows: Dataset, estimates: pd.DataFrame | None) -> Array:
    return (fit.subject_estimates(rows) if estimates is None else estimates)[fit.random_effects.effects].to_numpy()


def _first_events(fit: IrtFit, rows: Dataset) -> Array:
    totals = HundredScale.of(fit.items, rows)(fit.totals(rows, ""))
    days = Exacerbations(rows, EventRule(), totals).first_events(totals)[0]
    return np.where(np.isfinite(days), days, np.nan)


def observed_shares(fit: IrtFit, data: Dataset, name: str, estimates: pd.DataFrame | None = None) -> pd.DataFrame:
    """The share of an item's answers with each score, in groups of rows of like estimated severity."""
    rows, item = fit.rows(data), fit.item(name)
    theta = _severities(
        fit,
        item.domain,
        matrix(fit.variables, rows.covariates),
        rows.days,
        _effects(fit, rows, estimates)[rows.subject],
    )
    codes = item.codes(rows.scores[:, fit.items.index(item)])
    theta, codes = theta[codes >= 0], codes[codes >= 0]
    bins = bin_numbers(theta, int(np.clip(len(theta) // 30, 2, 12)))
    shares = (
        pd.DataFrame(np.eye(len(item.scores))[codes], columns=pd.Index(item.scores, name="score")).groupby(bins).mean()
    )
    shares.index = pd.Index(pd.Series(theta).groupby(bins).mean(), name="severity")
    return shares.stack().rename("observed").reset_index()


def patient_list(fit: IrtFit, data: Dataset, estimates: pd.DataFrame | None = None) -> pd.DataFrame:
    """Progression is the expected total's change a year, over the first year or the study if that is shorter,
    and without any shift.

    Misfit is a patient's squared residuals over what the model expects of them, so 1 is usual.
    """
    rows, values = fit.rows(data), fit.values
    effects = _effects(fit, rows, estimates)
    variables = matrix(fit.variables, rows.covariates)
    count, horizon = len(effects), min(DAYS_A_YEAR, max(fit.last_day, 1))
    table = pd.DataFrame(
        {
            "patient": rows.subject_ids,
            "records": np.diff(rows.starts),
            "last_day": rows.days[rows.starts[1:] - 1].round().astype(int),
        }
    )
    squares, variances = np.zeros((2, len(rows.days)))
    for domain, severity in fit.severities.items():
        start, end = (
            _severities(fit, domain, variables[rows.baseline_rows], np.full(count, day), effects, shifts=False)
            for day in (0.0, horizon)
        )
        change = np.diff(fit.expected_total(values, domain, np.array([start, end])), axis=0)[0] * DAYS_A_YEAR / horizon
        label = f"{domain} " * (len(fit.severities) > 1)
        table[f"{label}percentile"] = severity.percentile(values, start).round()
        table[f"{label}points a year" if label else "points_a_year"] = change.round(1)
        theta = _severities(fit, domain, variables, rows.days, effects[rows.subject])
        grid = np.linspace(theta.min(), theta.max() + 1e-6, 400)
        for item in fit.items_of(domain):
            chances = item.probabilities(values, grid)
            answers = rows.scores[:, fit.items.index(item)]
            mean, second = (np.interp(theta, grid, chances @ np.power(item.scores, power)) for power in (1, 2))
            squares += np.nan_to_num((answers - mean) ** 2)
            variances += np.isfinite(answers) * (second - mean**2)
    table["misfit"] = (
        np.bincount(rows.subject, squares) / np.maximum(np.bincount(rows.subject, variances), 1e-9)
    ).round(2)
    return (
        table.assign(first_event_day=pd.array(_first_events(fit, rows), "Int64")) if fit.time_unit == "days" else table
    )


def patient(fit: IrtFit, data: Dataset, subject: str) -> Tables:
    """`answers`, `totals`, the `course` with its 95% band and its projection, and a diary's first `event`."""
    rows, values = fit.rows(data), fit.values
    if subject not in rows.subject_ids:
        raise refusal("The fit has no such patient.", "Choose one from its list.")
    rows = rows.select([item.name for item in fit.items], rows.subject_ids[rows.subject] == subject)
    loadings, last = fit.random_effects.loadings(values), rows.days[-1]
    posterior = posterior_at(fit.likelihood(rows), values, loadings)
    effects, root = loadings @ posterior.mode[0], loadings @ posterior.spread[0]
    ahead = max(fit.last_day, 1) / 4
    days = np.unique(np.r_[np.linspace(min(rows.days[0], 0), last, 50), np.linspace(last, last + ahead, 15)])
    variables = matrix(fit.variables, rows.covariates)[np.maximum(np.searchsorted(rows.days, days, "right") - 1, 0)]
    courses, totals = [], []
    for domain in fit.severities:
        reach = Z95 * np.linalg.norm(_courses(fit, domain, days) @ root, axis=1)
        theta = _severities(fit, domain, variables, days, effects) + np.outer([0, -1, 1], reach)
        for scale, own in (("severity", theta), ("points", fit.expected_total(values, domain, theta))):
            limits = dict(zip(("estimate", "lower", "upper"), own, strict=True))
            courses.append(
                pd.DataFrame({"domain": domain, "scale": scale, "day": days, **limits, "projected": days > last})
            )
        totals.append(pd.DataFrame({"domain": domain, "day": rows.days, "total": fit.totals(rows, domain)}).dropna())
    answers = pd.DataFrame(rows.scores, pd.Index(rows.days, name="day"), [item.title for item in fit.items])
    event = pd.DataFrame({"day": _first_events(fit, rows) if fit.time_unit == "days" else []}).dropna()
    return {
        "answers": answers.astype("Int64"),
        "totals": pd.concat(totals, ignore_index=True),
        "course": pd.concat(courses, ignore_index=True),
        "event": event.assign(scale=HundredScale.of(fit.items, rows).name),
    }
