"""Errors, intervals and tests where the model is wrong, subjects are few, or one of them dominates."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import modelcore
from benchmarks.sham_arms import SHAM, bursting_events, swinging_answers, with_sham_arm
from modelcore.trials.design import drawn_values
from tests.support.helpers import INPUTS, ROOT

SHIFT = f"{SHAM}:shift"


def without(data, subject):
    if isinstance(data, modelcore.Histories):
        return data.select(np.arange(len(data.subject_ids)) != subject)
    return data.select([item.name for item in data.items], data.subject != subject)


def full_jackknife(fit, data):
    left_out = [modelcore.fit(without(data, subject), start=fit).values for subject in range(fit.study.subjects)]
    return np.sqrt(((pd.DataFrame(left_out) - fit.values) ** 2).sum())


def jackknife_errors(fit):
    return pd.Series(np.sqrt(np.diag(fit.sandwich)), fit.values)


@pytest.fixture(scope="module")
def swinging():
    data = with_sham_arm(swinging_answers(3, np.arange(-90.0, 361, 30), 90, items=4), 3)
    return modelcore.fit(data, model="longitudinal-irt", treatment={"arm": SHAM}), data


def test_one_step_agrees_with_refitting_visits_without_each_subject(swinging):
    fit, data = swinging
    ratios = jackknife_errors(fit) / full_jackknife(fit, data)
    assert ratios[["time", "placebo", SHIFT]].to_numpy() == pytest.approx(1, abs=0.1)
    assert ratios.filter(regex=r"^[ac]\[").to_numpy() == pytest.approx(1, abs=0.12)
    assert fit.table().loc[SHIFT, "se"] > 1.1 * fit.table().loc[SHIFT, "model_se"]


def test_one_step_agrees_with_refitting_events_without_each_subject():
    data = with_sham_arm(bursting_events(1), 1)
    data = replace(data, covariates=data.covariates.assign(skewed=np.random.default_rng(0).lognormal(size=30)))
    fit = modelcore.fit(data, treatment=SHAM, covariates=["skewed"], hazard="exponential")
    ratios = jackknife_errors(fit) / full_jackknife(fit, data)
    assert ratios.filter(like="rate.").to_numpy() == pytest.approx(1, abs=0.1)


def test_without_random_effects_it_is_the_textbook_hc3():
    import statsmodels.api as sm

    data = with_sham_arm(bursting_events(2), 2)
    fit = modelcore.fit(data, treatment=SHAM, hazard="exponential", random="none")
    design, counts = sm.add_constant(data.covariates[SHAM].to_numpy()), fit.outcomes(data).counts(30)[0]
    poisson = sm.GLM(counts, design, sm.families.Poisson()).fit()
    moves = design @ poisson.cov_params() * (poisson.resid_response / (1 - poisson.get_hat_matrix_diag()))[:, None]
    row = fit.table().loc[f"rate.{SHAM}"]
    assert (row.se, row.model_se) == pytest.approx((np.linalg.norm(moves[:, 1]), poisson.bse[1]), rel=3e-3)
    assert row.p == pytest.approx(2 * stats.t.sf(abs(row.estimate) / row.se, 29), rel=0.02)


def test_one_long_diary_does_not_make_a_slope():
    data = modelcore.read(INPUTS / "one_long_diary.csv")
    fit = modelcore.fit(data)
    slope, others = fit.table().loc["slope"], modelcore.fit(without(data, 0), met="constant").values["slope"]
    assert abs(slope.estimate) / slope.model_se > 7 and slope.p > 0.3
    assert slope.se == pytest.approx(abs(slope.estimate - others), rel=0.3)
    assert (modelcore.rates(fit)["p"] > 0.05).all()
    assert "Very few subjects determine slope" in " ".join(check.message for check in fit.checks)
    assert fit.table().loc["a[q1]", "lower"] > 0.5  # what the other forty determine stays determined


def test_a_group_of_one_subject_keeps_the_models_error_and_has_one_degree_of_freedom(swinging):
    _, data = swinging
    data = replace(data, covariates=data.covariates.assign(alone=1.0 * (data.subject == 0)))
    row = modelcore.fit(data, model="longitudinal-irt", covariates=["alone"], interaction=False).table().loc["alone"]
    assert row.se == pytest.approx(row.model_se) and (row.upper - row.estimate) / row.se > 10


def test_effects_bands_and_the_comparison_of_fits_follow_the_table(swinging):
    fit, data = swinging
    row = fit.table().loc[SHIFT, ["estimate", "se", "model_se", "lower", "upper", "p"]]
    effects = modelcore.effects(fit).query("effect == 'sham: 1 against 0'").set_index("scale")
    assert effects.loc["severity", row.index].tolist() == pytest.approx(row.tolist(), rel=1e-4)
    assert effects.loc["points", "p"] == pytest.approx(row.p, abs=0.02)

    course = modelcore.trajectories(fit, SHAM).query("scale == 'severity' and day > 0")
    assert (course["upper"] - course["estimate"] > 2 * course["se"]).all() and (
        course["se"] >= course["model_se"]
    ).all()

    held = modelcore.fit(data, start=fit, fixed={SHIFT: row.estimate + 2.5 * row.model_se})
    p = modelcore.compare({"held": held, "free": fit}).loc["free", "p"]
    assert stats.chi2.sf(held.ofv - fit.ofv, 1) < 0.02
    assert p == pytest.approx(2 * stats.t.sf(2.5 * row.model_se / row.se, 28), rel=0.2)


def test_assurance_draws_from_the_robust_errors(swinging):
    fit, generator = swinging[0], np.random.default_rng(0)
    shifts = [drawn_values(fit, fit.values, generator)[SHIFT] for _ in range(400)]
    assert np.std(shifts) == pytest.approx(fit.table().loc[SHIFT, "se"], rel=0.2)


def test_what_if_analyses_a_trial_as_a_fit_of_it_would():
    arms = [{"name": "Placebo", "size": 15}, {"name": "Active", "size": 15, "rate_ratio": 0.5}]
    case = modelcore.what_if(modelcore.fit(bursting_events(4), hazard="exponential"), arms=arms)
    row = modelcore.fit(case.trial(), treatment="arm", hazard="exponential", severe=[]).table().loc["rate.arm"]
    estimate, se, degrees_of_freedom = case.design.analyse(case.trial())[0, 0]
    assert (estimate, se) == pytest.approx((row.estimate, row.se), rel=0.01) and row.se > row.model_se
    assert 2 * stats.t.sf(abs(estimate) / se, degrees_of_freedom) == pytest.approx(row.p, rel=0.05)


def test_a_stored_fit_shows_its_plain_sandwich_and_says_so():
    text = (ROOT / "tests" / "stored" / "exported" / "without_rows.json").read_bytes()
    stored, fit = json.loads(text)["fit"], modelcore.import_fit(text).fit
    table = fit.table(derived=False).dropna(subset="se")
    larger = pd.Series(np.maximum(np.diag(stored["sandwich"]), np.diag(stored["covariance"])) ** 0.5, fit.values)
    assert fit.values == {name: parameter["estimate"] for name, parameter in stored["parameters"].items()}
    assert table["se"].to_numpy() == pytest.approx(larger[table.index].to_numpy(), rel=1e-4)
    assert fit.health == "warning" and "stored by an earlier version" in fit.checks[-1].message
    assert modelcore.load_fit(fit.model_dump_json()) == fit
