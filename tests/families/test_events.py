"""The rate-severity model against a dense grid, a slow likelihood, statsmodels and simulated truth."""

import json
import os
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit, logsumexp

import modelcore
from cli import main
from modelcore.diagnostics.bands import share_inside
from modelcore.families.rate_severity import results
from modelcore.families.rate_severity.published import RATIOS, SPEC, blank_study
from tests.support.helpers import REFERENCE, assert_covariance_matches_the_likelihood, z_scores

GRID = json.loads((REFERENCE / "events1107.grid.json").read_text())
real_data = pytest.mark.skipif("SYMPTRACE_REAL_DATA" not in os.environ, reason="needs the folder of public studies")


def test_the_command_agrees_with_the_dense_grid(capsys):
    covariates = "treated,male,age10,smoker,oxygen,hospital,fev1,sgrq10"
    assert (
        main(
            ["fit", str(REFERENCE / "events1107.csv"), "--model", "rate-severity", "--covariates", covariates, "--json"]
        )
        == 0
    )
    result = json.loads(capsys.readouterr().out)
    table = pd.DataFrame(result["parameters"]).T
    assert result["converged"] and result["loglik"] == pytest.approx(GRID["loglik"], abs=0.01)
    assert table["model_se"].to_dict() == pytest.approx(GRID["se"], rel=0.02)
    assert ((table["estimate"] - table.index.map(GRID["estimate"])).abs() / table["se"]).max() < 0.02
    estimate, reach = table["estimate"], stats.t.ppf(0.975, 1105) * table["se"]
    upper = (estimate + reach).mask(table.index.str.match("var|shape"), estimate * np.exp(reach / estimate))
    upper.iloc[-1] = np.tanh(np.arctanh(estimate.iloc[-1]) + reach.iloc[-1] / (1 - estimate.iloc[-1] ** 2))
    assert table["upper"].to_dict() == pytest.approx(upper.to_dict(), abs=0.01)


def waiting_time(hazard, shape, speed):
    """The time to a first event, as scipy knows it."""
    if hazard == "lognormal":
        return stats.lognorm(1 / shape, scale=1 / speed)
    return (stats.fisk if hazard == "loglogistic" else stats.weibull_min)(shape, scale=1 / speed)


def slow_loglik(fit, data):
    """From scipy's distributions, on one plain grid for all subjects."""
    values = {"shape": 1, "corr[rate,severity]": 0} | fit.values
    axis = np.linspace(-7, 7, 71)
    weights = stats.norm.pdf(axis) * (axis[1] - axis[0])
    link = values["corr[rate,severity]"]
    rate = values["sd[rate]"] * axis[:, None]
    severity = values["sd[severity]"] * (link * axis[:, None] + np.sqrt(1 - link**2) * axis)
    total = 0
    for subject, person in data.covariates.iterrows():
        speed, odds = (
            values[f"{part}.intercept"] + sum(values[f"{part}.{name}"] * person[name] for name in ("treated", "fev1"))
            for part in ("rate", "severity")
        )
        time = waiting_time(fit.spec.hazard, values["shape"], np.exp(speed + rate))
        spans, events = (part[part["subject"] == subject] for part in (data.spans, data.events))
        years = events["day"].to_numpy() / 365
        density = (time.logpdf(years) - time.logsf(years)).sum(axis=1, keepdims=True)
        density += (time.logsf(spans["stop"].to_numpy() / 365) - time.logsf(spans["start"].to_numpy() / 365)).sum(
            axis=1, keepdims=True
        )
        density = density + sum(
            stats.bernoulli.logpmf(grade, expit(odds + severity)) for grade in events["grade"] if grade >= 0
        )
        total += logsumexp(density + 0 * severity, b=np.outer(weights, weights))
    return total


@pytest.fixture(scope="module")
def gapped():
    """With a late entry or a gap in the time at risk, and some grades unknown."""
    blank = blank_study(1, 160)
    thirds = blank.spans["stop"] / 3
    spans = pd.concat([blank.spans.assign(stop=thirds).iloc[40:], blank.spans.assign(start=thirds * 1.3)]).sort_values(
        ["subject", "start"]
    )
    data = modelcore.published_macro().simulate(replace(blank, spans=spans.reset_index(drop=True)), seed=4)
    return replace(data, events=data.events.assign(grade=data.events["grade"].where(data.events.index % 7 > 0, -1)))


@pytest.mark.parametrize(
    ("hazard", "random"),
    [
        *((hazard, "joint") for hazard in ("weibull", "exponential", "lognormal", "loglogistic")),
        *(("weibull", random) for random in ("separate", "rate", "severity", "none")),
    ],
)
def test_variants_agree_with_the_slow_likelihood_and_their_curvature(gapped, hazard, random):
    fit = modelcore.fit(gapped, covariates=["treated", "fev1"], hazard=hazard, random=random)
    assert fit.converged and fit.loglik == pytest.approx(slow_loglik(fit, gapped), abs=0.005)
    assert_covariance_matches_the_likelihood(fit, gapped, order=19, tolerance=0.05)


@pytest.mark.parametrize("hazard", ["lognormal", "loglogistic"])
def test_other_baselines_recover_what_they_simulate(hazard):
    published = modelcore.published_macro()
    truth = published.model_copy(update={"spec": SPEC.model_copy(update={"hazard": hazard})})
    data = truth.simulate(blank_study(2, 4000), seed=3)
    fits = [modelcore.fit(data, SPEC, hazard=each) for each in (hazard, "weibull")]
    assert z_scores(fits[0], published.values).abs().max() < 3.5 and fits[0].aic < fits[1].aic


@pytest.fixture(scope="module")
def example():
    return modelcore.read(modelcore.example("rate-severity").to_frame())


@pytest.fixture(scope="module")
def fit(example):
    return modelcore.fit(example, SPEC)


def test_the_example_recovers_table_2(fit, example):
    counts = fit.outcomes(example).counts(1107).sum(axis=1)
    assert (counts[0] / example.years_at_risk.sum(), counts[2] / counts[0]) == pytest.approx((1.53, 0.217), rel=0.12)
    table = modelcore.ratios(fit).query("measure != 'Acceleration factor'")
    errors = np.log(table["upper"] / table["estimate"]) / 1.962
    assert (np.abs(np.log(table["estimate"] / np.array(list(RATIOS.values())).T.ravel())) / errors).max() < 3.5
    structure = {"shape": 0.967, "var[rate]": 0.55, "var[severity]": 2.25, "corr[rate,severity]": -0.18}
    table = fit.table()
    assert all(
        abs(table.loc[name, "estimate"] - value) < 3.5 * table.loc[name, "se"] for name, value in structure.items()
    )


def test_ratios_follow_their_definitions(fit):
    table = modelcore.ratios(fit).set_index(["term", "measure"])["estimate"]["age, per 10"]
    values = fit.values
    expected = [values["shape"] * values["rate.age"], -values["rate.age"], values["severity.age"]]
    assert table.tolist() == pytest.approx(np.exp(expected))


def test_without_random_effects_it_is_a_poisson_and_a_logistic_regression(example):
    import statsmodels.api as sm

    fit = modelcore.fit(
        example, treatment="treated", covariates=["male"], interactions=["male"], hazard="exponential", random="none"
    )
    people = example.covariates
    events, graded, severe = fit.outcomes(example).counts(1107)
    interaction = people["treated"] * (people["male"] - round(people["male"].mean(), 2))
    design = np.column_stack([np.ones(1107), people["treated"], people["male"], interaction])
    rate = sm.GLM(events, design, sm.families.Poisson(), exposure=example.years_at_risk).fit()
    severity = sm.GLM(np.c_[severe, graded - severe][graded > 0], design[graded > 0], sm.families.Binomial()).fit()
    assert fit.table()["estimate"].to_numpy() == pytest.approx(np.r_[rate.params, severity.params], abs=1e-3)
    assert fit.table()["model_se"].to_numpy() == pytest.approx(np.r_[rate.bse, severity.bse], rel=1e-3)
    assert fit.table().index[3] == "rate.treated:male"


def test_one_click_compares_hazards_and_random_effects(example):
    fits = [
        modelcore.fit(example, spec)
        for spec in modelcore.ladder(SPEC.model_copy(update={"covariates": ("treated",), "per": {}}), example)
    ]
    table = modelcore.compare(fits, reference="Weibull, with treated")
    assert len(table) == 20 and table["data"].nunique() == 1 and all(fit.converged for fit in fits)
    assert table.index[0].startswith(("Weibull", "Exponential"))
    assert table.loc[
        ["Exponential, with treated", "Weibull, separate, with treated", "Lognormal, with treated"], "test"
    ].tolist() == ["nested", "nested", "not nested"]


def test_conventional_and_sensitivity_analyses(fit, example):
    table = modelcore.conventional(fit, example).query("term == 'hospital'")
    joint = modelcore.ratios(fit).query("term == 'hospital'")["estimate"].iloc[0]
    counts, first_event = table["estimate"]
    assert counts == pytest.approx(joint, rel=0.02) and 1 < first_event < joint  # frailty attenuates Cox's
    scenarios = modelcore.sensitivity(fit, example).query("measure == 'Hazard ratio'").set_index("scenario")["estimate"]
    with_death = modelcore.fit(example, SPEC, death_is_severe=True)
    assert with_death.study.observations == pytest.approx(fit.study.observations + example.died.sum(), abs=2)
    assert scenarios["Death as a severe event"] == pytest.approx(
        modelcore.ratios(with_death)["estimate"].iloc[0], rel=1e-3
    )
    assert list(scenarios.index) == ["As fitted", "Death as a severe event", "Separate models"]


def test_the_population_is_wider_than_the_shrunken_estimates(fit, example):
    table = results.heterogeneity(modelcore.individuals(fit, example), results.population(fit, example))
    rates = np.exp(fit.values["shape"] * fit.predictors(fit.values, example.covariates)[:, 0])
    assert table["mean"][1] == pytest.approx(
        rates.mean() * np.exp((fit.values["shape"] * fit.values["sd[rate]"]) ** 2 / 2), rel=0.005
    )
    assert table["cv"][0] < table["cv"][1] and table["cv"][2] < table["cv"][3]


def test_checks_hold_and_their_observed_lines_are_the_plain_ones(fit, example):
    from statsmodels.duration.survfunc import SurvfuncRight

    tables = modelcore.predictive_checks(fit, example, replicates=300, stratify="treated")
    assert all(share_inside(tables[name]) > 0.8 for name in ("cumulative", "first_event", "counts"))
    arm = example.select(example.covariates["treated"].to_numpy() == 1)
    outcomes = fit.outcomes(arm)
    assert tables["cumulative"].query("group == 'treated: 1'").groupby("events")["observed"].last().tolist() == [
        len(outcomes.days),
        outcomes.severe.sum(),
    ]
    first = arm.events.groupby("subject")["day"].min().reindex(range(len(arm.subject_ids)))
    curve = SurvfuncRight(first.fillna(pd.Series(arm.last_days)), first.notna())
    point = tables["first_event"].query("group == 'treated: 1'").iloc[40]
    assert point.observed == pytest.approx(1 - curve.surv_prob[curve.surv_times <= point.x][-1], abs=1e-6)
    assert tables["at_risk"].query("x == 0")["at_risk"].sum() == 1107
    assert (
        share_inside(
            modelcore.predictive_checks(modelcore.fit(example, random="none"), example, replicates=300)["counts"]
        )
        < 0.5
    )


def test_predicted_chances_match_fresh_patients_by_decile():
    """Patients differ in three covariates only, so that few distinct outlooks are needed."""
    truth, blank, varying = modelcore.published_macro(), blank_study(7, 6000), ["treated", "male", "hospital"]
    people = blank.covariates.assign(**{name: truth.typical[name] for name in truth.typical.keys() - varying})
    data = truth.simulate(replace(blank, covariates=people, spans=blank.spans.assign(stop=730.0)), seed=8)
    events = data.events.assign(all=1, year=data.events["day"] // 365)
    counts = events.pivot_table(["all", "grade"], "subject", "year", "sum").reindex(range(6000)).fillna(0)

    @cache
    def chances_of(events, severe, *patient):
        covariates = dict(zip(varying, patient, strict=True))
        summary = modelcore.outlook(truth, covariates, past_years=1, events=events, severe=severe)["summary"]
        return summary[summary["treatment"] == f"treated: {patient[0]:.0f}"].filter(like="at_least").to_numpy().ravel()

    patients = np.column_stack([counts["all", 0], counts["grade", 0], people[varying]]).tolist()
    chances = np.array([chances_of(*patient) for patient in patients])
    happened = [counts[kind, 1] >= least for kind in ("all", "grade") for least in (1, 2)]
    for chance, seen in zip(chances.T, happened, strict=True):
        gaps = pd.DataFrame({"gap": seen - chance, "variance": chance * (1 - chance)})
        deciles = gaps.groupby(pd.qcut(chance, 10, duplicates="drop")).sum()
        assert stats.chi2.sf((deciles["gap"] ** 2 / deciles["variance"]).sum(), len(deciles)) > 0.005


def test_the_table_of_counts_adds_up_to_the_summary(fit):
    tables = modelcore.outlook(fit, {"age": 80}, past_years=2, events=5, severe=3, ungraded=1, horizon_years=1.5)
    counts = tables["counts"].query("treatment == 'treated: 1'")
    summary = tables["summary"].query("treatment == 'treated: 1'")
    assert counts["chance"].sum() == pytest.approx(1)
    assert [counts[~counts[kind].isin(["0", "1"])]["chance"].sum() for kind in ("events", "severe")] == pytest.approx(
        summary["at_least_two"].tolist()
    )
    with pytest.raises(modelcore.InputError, match="more severe"):
        modelcore.outlook(fit, past_years=1, events=1, severe=2)


def test_what_cannot_be_estimated_is_named(example):
    treated = example.covariates["treated"].to_numpy()[example.events["subject"]] == 1
    fit = modelcore.fit(
        replace(example, events=example.events.assign(grade=example.events["grade"].mask(treated, 0))),
        covariates=["treated"],
    )
    assert not fit.converged and "severity.treated" in next(
        check.message for check in fit.checks if check.name == "Hessian"
    )
    with pytest.raises(modelcore.InputError, match=r"rate\.twin cannot be estimated"):
        modelcore.fit(
            replace(example, covariates=example.covariates.assign(twin=example.covariates["age"])),
            covariates=["age", "twin"],
        )


@real_data
def test_real_studies_fit_and_are_checked():
    folder = Path(os.environ["SYMPTRACE_REAL_DATA"])
    lungs = modelcore.read(folder / "survival_rhDNase.csv", time_unit="days")
    fit = modelcore.fit(lungs, covariates=["trt", "fev"])
    assert (
        fit.converged
        and "var[severity]" not in fit.table().index
        and "6 rows recoded: the episode is under way" in " ".join(lungs.about.notes)
    )
    assert (
        modelcore.ratios(fit)["upper"].iloc[0] < 1
        and share_inside(modelcore.predictive_checks(fit, lungs, replicates=200)["first_event"]) > 0.5
    )

    pilot = modelcore.read(folder / "cdiscpilot_adae.csv", folder / "cdiscpilot_adsl.csv", exclude_invalid=True)
    fit = modelcore.fit(pilot, treatment="ARM")
    assert fit.converged and fit.study.subjects == 253 and fit.severe == ("SEVERE",) and "TRTA" not in pilot.covariates
    assert {"11 rows left out: the event has no time.", "54 rows left out: the event is before entry."} <= set(
        pilot.about.notes
    )
    assert len(modelcore.predictive_checks(fit, pilot, replicates=50, stratify="ARM")["cumulative"])


def test_checks_are_centred_on_a_study_whose_episodes_take_time_out_of_risk():
    rows = modelcore.example("rate-severity", seed=4, subjects=6000).to_frame()
    rows["episode_end"] = (rows["day"] + np.random.default_rng(0).integers(20, 70, len(rows))).where(rows["event"] == 1)
    data = modelcore.read(rows)
    last = modelcore.predictive_checks(modelcore.fit(data), data, replicates=30)["cumulative"].query("events == 'All'")
    assert len(data.spans) > 9000 and last["median"].iloc[-1] == pytest.approx(last["observed"].iloc[-1], rel=0.02)
