"""Fitting the rate-severity model."""

import hashlib
import re
from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.special import expit

from modelcore.common.errors import refusal
from modelcore.common.types import Array, Progress, Values
from modelcore.common.words import listing
from modelcore.data.groups import group_codes
from modelcore.data.histories import Histories
from modelcore.estimation.estimate import estimate
from modelcore.estimation.objective import Objective
from modelcore.families.rate_severity.hazards import BASELINES
from modelcore.families.rate_severity.model import RANDOM_EFFECTS, EventFit, EventModel, EventSpec
from modelcore.families.rate_severity.outcomes import Outcomes
from modelcore.fits.fit import Fit
from modelcore.fits.model import Study
from modelcore.parameters.blocks import Coefficients
from modelcore.parameters.variables import Variable, code, complete_rows, described


def default_severe(grades: tuple[str, ...]) -> tuple[str, ...]:
    """By their words; of numbers, the higher of two, or 3 and up of a scale from 1. Nothing if they do not say."""
    if all(grade.isdigit() for grade in grades):
        if set(grades) in ({"0", "1"}, {"1", "2"}):
            return grades[1:]
        return tuple(grade for grade in grades if int(grade) >= 3 and "0" not in grades)
    return tuple(
        grade
        for grade in grades
        if re.fullmatch(r"(very.)?severe|serious|life.threatening|fatal|y|yes|true", grade.casefold())
    )


def _severe_grades(data: Histories, spec: EventSpec) -> tuple[str, ...]:
    known = {grade.casefold(): grade for grade in data.about.grades}
    if spec.death_is_severe and not data.died.any():
        raise refusal("No subject is marked as having died.", "Choose the column of deaths at import.")
    if unknown := [grade for grade in spec.severe or () if grade.casefold() not in known]:
        raise refusal(f"There is no grade {listing(unknown)}.", f"The data have {listing(known.values()) or 'none'}.")
    severe = (
        default_severe(data.about.grades)
        if spec.severe is None
        else tuple(known[grade.casefold()] for grade in spec.severe)
    )
    if known and spec.severe is None and not severe:
        cause = f"The grades {listing(known.values())} do not show which events are severe."
        raise refusal(cause, "Name them, or name none to fit the rate alone.", setting="severe")
    return severe


def structure(data: Histories, spec: EventSpec) -> tuple[EventModel, Histories, list[str]]:
    """The model that a spec means for these data, its subjects, and notes on the others."""
    severe = _severe_grades(data, spec)
    spelled = {
        name: str(data.covariate(name).name)
        for name in (*spec.columns, *spec.interactions, *spec.references, *spec.per)
    }
    components = ("rate", "severity") if severe else ("rate",)
    columns = {name: list(dict.fromkeys(spelled[column] for column in spec.columns_of(name))) for name in components}
    used = list(dict.fromkeys(column for of_component in columns.values() for column in of_component))
    complete, notes = complete_rows(data.covariates, used)
    rows = data.select(complete)
    if len(rows.subject_ids) < 2 or rows.events.empty:
        raise refusal("Too few subjects or events are left to fit.", "Leave out a covariate with missing values.")
    references = {spelled[name]: level for name, level in spec.references.items()}
    units = {spelled[name]: unit for name, unit in spec.per.items()}
    arm = spelled.get(spec.treatment or "")
    crossed = {spelled[name] for name in spec.interactions}
    if spec.control and arm is None:
        raise refusal("A control is named, but no treatment.", "Name the treatment's column too.")
    if crossed and (arm is None or not crossed <= set(used) - {arm}):
        raise refusal("An interaction needs a treatment and a covariate of the model.", "Choose both.")

    variables = [
        variable.model_copy(update={"per": units.get(column, 1.0) if variable.level is None else 1.0})
        for column in used
        for variable in (
            code(rows.covariates[column], "arm", references.get(column), spec.control)
            if column == arm
            else code(rows.covariates[column], "baseline", references.get(column))
        )
    ]
    variables = [
        variable.model_copy(update={"centred": variable.column in crossed})
        for variable in described(variables, rows.covariates)
    ]
    terms = {}
    for component, of_component in columns.items():
        members = [index for index, variable in enumerate(variables) if variable.column in of_component]
        pairs = [
            (a, b) for a in members for b in members if variables[a].column == arm and variables[b].column in crossed
        ]
        terms[component] = [(), *((index,) for index in members), *pairs]
    typical = {
        column: _typical(rows.covariates[column], next(each for each in variables if each.column == column))
        for column in used
    }
    model = EventModel(
        spec=spec, variables=variables, terms=terms, severe=severe, typical=typical, last_day=rows.spans["stop"].max()
    )
    notes.append(
        f"The grades that count as severe: {listing(severe)}."
        if severe
        else "No event is graded as severe, so the rate is fitted alone."
    )
    if model.arms:
        notes.append(model.arms.note)
    return model.with_distinct_names(), rows, notes


def _typical(values: pd.Series, variable: Variable) -> float | str:
    if variable.level is not None:
        codes, labels = group_codes(values)
        return labels[np.bincount(codes).argmax()]
    return float(variable.typical >= 0.5) if variable.binary else variable.typical


def pose(data: Histories, spec: EventSpec, earlier: Fit | None = None) -> tuple[EventModel, Study, Objective]:
    model, rows, notes = structure(data, spec)
    outcomes, designs, fixed = model.outcomes(rows), model.designs(rows.covariates), model.fixed
    blocks = [
        Coefficients(model.names(component), design, fixed)
        for component, design in zip(model.terms, designs, strict=True)
    ]
    start = _rough_values(model, designs, outcomes, rows.years_at_risk)
    is_alike = isinstance(earlier, EventFit) and (earlier.variables, earlier.terms, earlier.spec.hazard) == (
        model.variables,
        model.terms,
        spec.hazard,
    )
    if earlier and earlier.converged and is_alike:
        start |= {name: fitted.estimate for name, fitted in earlier.parameters.items() if fitted.status == "estimated"}
    return model, _describe(model, rows, outcomes, notes), model.objective(model.likelihood(rows), start, blocks)


def _describe(model: EventModel, rows: Histories, outcomes: Outcomes, notes: list[str]) -> Study:
    severe = np.nan_to_num(outcomes.severe, nan=-1) * (
        1 if model.severe else 0
    )  # as fingerprints that are stored have it
    arrays = (rows.spans.to_numpy(float), outcomes.subject, outcomes.days, severe)
    return Study(
        subjects=len(rows.subject_ids),
        rows=len(rows.spans),
        observations=len(outcomes.days),
        observed="event",
        notes=notes,
        fingerprint=hashlib.sha256(b"".join(array.astype("<f8").tobytes() for array in arrays)).hexdigest()[:16],
        simulated=rows.about.simulated,
    )


def _regression(design: Array, seen: Array, moments: Callable[[Array], tuple[Array, Array]], first: float) -> Array:
    """A few damped Newton steps of a generalised linear model, whose `moments` are its means and variances."""
    coefficients = np.r_[first, np.zeros(design.shape[1] - 1)]
    for _ in range(4):
        mean, variance = moments(design @ coefficients)
        step = np.linalg.lstsq((design.T * (variance + 1e-3)) @ design, design.T @ (seen - mean))[0]
        coefficients += step / max(1, np.abs(design @ step).max() / 3)
    return coefficients


def _rough_values(model: EventModel, designs: list[Array], outcomes: Outcomes, years: Array) -> dict[str, float]:
    """Poisson and logistic regressions, and the rate's variance from the counts' overdispersion."""
    events, graded, severe = outcomes.counts(len(years))
    rate = _regression(designs[0], events, lambda x: (years * np.exp(x),) * 2, np.log(events.sum() / years.sum()))
    mean = years * np.exp(designs[0] @ rate)
    variance = np.log1p(np.clip(((events - mean) ** 2 - mean).sum() / (mean**2).sum(), 0.1, 5))
    if "rate" in model.varying:
        rate[0] -= variance / 2
    start = dict(zip(model.names("rate"), rate, strict=True)) | {model.random_effects.effects[0].sd_name: variance**0.5}
    if "severity" in model.terms:
        log_odds = np.log((severe.sum() + 0.5) / ((graded - severe).sum() + 0.5))
        severity = _regression(
            designs[1], severe, lambda x: (graded * expit(x), graded * expit(x) * expit(-x)), log_odds
        )
        # A random effect flattens the population's curve, so each subject's is steeper.
        start.update(zip(model.names("severity"), severity * (1.2 if "severity" in model.varying else 1), strict=True))
    return start


def fit_events(data: Histories, spec: EventSpec, earlier: Fit | None, progress: Progress) -> EventFit:
    model, study, objective = pose(data, spec, earlier)
    return EventFit(**dict(model.with_population(model.rows(data))), **estimate(objective, progress), study=study)


def ladder(spec: EventSpec, data: Histories) -> list[Values]:
    """Every baseline hazard with every choice of random effects."""
    choices = list(RANDOM_EFFECTS) if _severe_grades(data, spec) else ["joint", "none"]
    return [{"hazard": hazard, "random": random} for hazard in BASELINES for random in choices]
