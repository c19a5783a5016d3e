"""Simulation, checks, curves and effects against plain formulas."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import modelcore
from modelcore.diagnostics.bands import share_inside
from modelcore.diagnostics.settings import CheckSettings, EventRule
from modelcore.diagnostics.subjects import associations
from modelcore.families.irt_markov.example import blank_study, simulate_study
from modelcore.families.irt_markov.model import DiarySpec
from modelcore.irt.checks.exacerbations import Exacerbations
from modelcore.irt.checks.predictive import PredictiveChecks
from modelcore.irt.totals import HundredScale
from tests.support import slow_diary
from tests.support.helpers import FOUR_ITEMS, study, typical


@pytest.fixture(scope="module")
def data():
    spec = DiarySpec(covariates=["age"], treatment={"arm": "arm"})
    values = {"sd[slope]": 4.0, "age": 0.05, "intercept": -3.3, "age:time": 0, "placebo": -0.2, "arm:shift": -0.6}
    return study(spec, values, subjects=50, gaps=0.05, run_in=5)


@pytest.fixture(scope="module")
def fit(data):
    return modelcore.fit(data, covariates=["age"], treatment={"arm": "arm"})


@pytest.mark.parametrize("met", [0.02, 0.7, 9.0])
def test_simulated_transitions_follow_expm(met):
    blank = blank_study(0, 1500, 200).select(["item9"])
    values = {"met": met, "intercept": 1.3, "slope": 0, "sd[intercept]": 0, "sd[slope]": 0, "sd[log_met]": 0}
    scores = simulate_study(blank, DiarySpec(met="constant"), values, seed=0).scores[:, 0].astype(int)
    daily = np.diff(blank.days) == 1
    counts = pd.crosstab(scores[:-1][daily], scores[1:][daily]).to_numpy()
    steady = slow_diary.steady_state(modelcore.published_exact().values, "item9", range(5), 1.3)
    expected = counts.sum(axis=1, keepdims=True) * slow_diary.transition(steady, 1 / met)
    assert (np.abs(counts - expected) < 4 * np.sqrt(expected) + 2).all()


def test_observed_summaries_match_pandas(fit, data):
    tables = modelcore.predictive_checks(fit, data, replicates=5, bins=1, stratify="sex")
    frame = data.to_frame().query("sex == 'male'")
    long = frame.melt(["id", "day"], FOUR_ITEMS, "item", "score").dropna()
    long["before"] = long.groupby(["id", "item"])["score"].shift()
    totals = frame[FOUR_ITEMS].astype(float).sum(axis=1, skipna=False).dropna()
    within = totals - totals.groupby(frame["id"]).transform("mean")

    def observed(name, *index):
        return tables[name].query("group == 'sex: male' and observed > 0").set_index(list(index))["observed"].to_dict()

    assert observed("scores", "score") == pytest.approx(long["score"].value_counts(normalize=True).to_dict())
    assert observed("item_scores", "item", "score")["9 Breathless, personal care", 1] == pytest.approx(
        (frame["item9"] == 1).mean()
    )
    assert observed("transitions", "from", "to") == pytest.approx(
        long.value_counts(["before", "score"], normalize=True).to_dict()
    )
    for percentile, value in observed("totals", "percentile").items():
        assert value == np.percentile(totals, percentile, method="inverted_cdf")
    pooled = np.sqrt((within**2).sum() / (len(totals) - frame["id"].nunique()))
    assert observed("spread", "group")["sex: male"] == pytest.approx(pooled)


def test_bands_hold_about_95_percent_under_the_true_model(fit, data):
    shares = [
        [share_inside(tables[name]) for name in ("scores", "transitions", "spread")]
        for tables in (
            modelcore.predictive_checks(fit, fit.simulate(data, seed), replicates=200, seed=seed) for seed in range(30)
        )
    ]
    assert np.mean(shares, axis=0) == pytest.approx(0.955, abs=0.03)


def test_replicates_do_not_depend_on_their_chunks(fit, data):
    checks = PredictiveChecks(fit, data, CheckSettings(seed=5))
    whole = checks.tables([checks.chunk(range(9))])
    parts = checks.tables([checks.chunk(range(2)), checks.chunk(range(2, 9))])
    for name in whole:
        pd.testing.assert_frame_equal(whole[name], parts[name])


def test_checks_use_the_bins_that_exist(fit, data):
    few = data.select(FOUR_ITEMS, np.isin(data.days, [0, 10, 20]))
    few = replace(
        few,
        covariates=few.covariates.assign(site=pd.Categorical(np.where((few.days == 0) & (few.subject < 9), "a", "b"))),
    )
    table = modelcore.predictive_checks(fit, few, replicates=20, bins=8, stratify="site")["scores"]
    assert table.groupby("group")["x"].unique().map(list).to_dict() == {"site: a": [0], "site: b": [0, 10, 20]}
    assert (
        modelcore.predictive_checks(fit, data, replicates=5, against="age", bins=4)["scores"]["x"].between(42, 85).all()
    )


def test_shared_bad_days_show_in_the_spread_check():
    data = study(DiarySpec(met="none", covariates=["dose"]), {"dose": 1.0})
    tables = modelcore.predictive_checks(modelcore.fit(data), data, replicates=100)
    assert (tables["spread"]["observed"] > tables["spread"]["upper"]).mean() > 0.8


def first_event(totals):
    """The rule, read word for word, for a dict of day -> total."""

    def baseline(day):
        for start in range(day // 28 * 28, 0, -28):
            if len(week := [totals[d] for d in range(start - 7, start) if d in totals]) >= 4:
                return np.mean(week)
        return np.mean([totals[d] for d in range(7) if d in totals] or [np.nan])

    def raised(first, days, by):
        return all(
            d in totals and baseline(d) > 0 and totals[d] >= baseline(d) + by - 1e-9 for d in range(first, first + days)
        )

    return next((day for day in sorted(totals) if day >= 7 and (raised(day, 2, 12) or raised(day, 3, 9))), np.inf)


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.integers(0, 2**32), st.sampled_from([0.05, 0.3, 0.6]), st.sampled_from([0, 20]))
def test_first_event_follows_the_rule(seed, missing, level):
    generator = np.random.default_rng(seed)
    days = np.arange(-3, 120.0)
    start, length = generator.integers(0, 100), generator.integers(0, 40)
    days = days[(generator.random(len(days)) > missing) & ((days < start) | (days >= start + length))]
    totals = (
        np.maximum(
            0, level + generator.integers(-7, 8, len(days)) + generator.integers(-9, 12, 10)[(days // 14).astype(int)]
        )
        * 1.0
    )
    rows = replace(ONE_SUBJECT, subject=np.zeros(len(days), int), days=days)
    found = Exacerbations(rows, EventRule(), totals).first_events(totals)[0]
    assert found[0] == first_event(dict(zip(days.astype(int), totals, strict=True)))


ONE_SUBJECT = blank_study(0, 1, 10)


def test_the_approximate_scale():
    stretched = stats.logistic.ppf(np.array([1, 11, 52]) / 53)
    expected = 100 * (stretched - stretched[0]) / (stretched[2] - stretched[0])
    assert HundredScale.of(modelcore.published_exact().items)(np.array([0, 10, 51])) == pytest.approx(expected)


def test_residuals_are_conditional_on_the_previous_answer(fit24, diary24):
    frame, effects, columns = diary24.to_frame(), fit24.subject_estimates(diary24), {}
    for item in fit24.items:
        expected = [
            slow_diary.answer_probabilities(
                fit24.values,
                rows,
                item.name,
                item.scores,
                effects.loc[[name]].to_numpy(),
                slow_diary.plain_mean,
                fit24.last_day,
            )[0][0]
            @ item.scores
            for name, rows in frame.groupby("id", sort=False)
        ]
        columns[item.name] = frame[item.name].astype(float) - np.concatenate(expected)
    residuals = pd.DataFrame(columns)
    tables = modelcore.residual_checks(fit24, diary24)
    matrix = tables["correlations"]["correlation"].to_numpy().reshape(4, 4)
    lagged = tables["lagged"]
    assert matrix[np.triu_indices(4, 1)] == pytest.approx(residuals.corr().to_numpy()[np.triu_indices(4, 1)], abs=1e-4)
    assert lagged["observed"].to_numpy() == pytest.approx(
        residuals.corrwith(residuals.groupby(frame["id"]).shift()), abs=1e-4
    )
    assert np.diag(matrix) == pytest.approx(lagged["simulated"] - lagged["observed"])


def test_the_diagonal_exposes_a_model_without_memory(diary24):
    lagged = modelcore.residual_checks(modelcore.fit(diary24, met="none"), diary24)["lagged"]
    assert (lagged["simulated"] - lagged["observed"] < -0.4).all()


def test_information_matches_its_definition_and_the_paper():
    published = modelcore.published_exact()
    table = modelcore.information(published)
    for item in published.items:
        theta = stats.norm.ppf([0.05, 0.5, 0.95])
        p, above, below = (
            slow_diary.steady_state(published.values, item.name, item.scores, theta + h) for h in (0, 1e-5, -1e-5)
        )
        expected = (((above - below) / 2e-5) ** 2 / p).sum(axis=1)
        assert table[table["item"] == item.title]["information"].to_numpy() == pytest.approx(expected, rel=1e-3)
    assert [title.split()[0] for title in table.query("percentile == 50").sort_values("rank")["item"][:2]] == [
        "9",
        "10",
    ]


def test_percentiles_include_the_covariates(fit, data):
    ages = data.baseline_covariates["age"].to_numpy()
    theta = modelcore.information(fit, [10, 80])["severity"].unique()
    assert stats.norm.cdf(theta[:, None] - fit.values["age"] * (ages - typical(fit, "age"))).mean(
        axis=1
    ) == pytest.approx([0.1, 0.8], abs=1e-4)


def test_curve_bands_match_draws_from_the_covariance(fit24):
    by_the_model = fit24.model_copy(update={"sandwich": fit24.covariance, "degrees_of_freedom": [1e6] * fit24.free})
    curve = modelcore.item_curves(by_the_model, "item2", "cumulative").query("score == 2").iloc[45]
    draws = pd.DataFrame(
        np.random.default_rng(0).multivariate_normal([*fit24.values.values()], fit24.covariance, 40_000),
        columns=[*fit24.values],
    )
    chances = stats.logistic.cdf(draws["a[item2]"] * curve.severity - draws["c[item2,2]"])
    assert [curve.lower, curve.estimate, curve.upper] == pytest.approx(
        np.quantile(chances, [0.025, 0.5, 0.975]), abs=0.005
    )


def test_effects_in_points_match_simulated_patients(fit, data):
    values, generator, years = fit.values, np.random.default_rng(0), 30 / 365
    age = np.repeat(data.baseline_covariates["age"].to_numpy(), 4000) - typical(fit, "age")
    slope = values["slope"] + values["age:time"] * age + values["sd[slope]"] * generator.normal(size=len(age))
    theta = values["age"] * age + generator.normal(size=len(age)) + slope * years + values["placebo"]
    untreated, treated = (
        sum(
            (slow_diary.steady_state(values, item.name, item.scores, theta + shift) @ item.scores).mean()
            for item in fit.items
        )
        for shift in (0, values["arm:shift"])
    )
    table = modelcore.effects(fit, day=30).set_index(["effect", "scale"]).loc["arm: 1 against 0"]
    assert table.loc["points", "estimate"] == pytest.approx(treated - untreated, rel=0.005)
    assert table.loc["severity", ["estimate", "se"]].tolist() == pytest.approx(
        fit.table().loc["arm:shift", ["estimate", "se"]].tolist()
    )
    course = modelcore.trajectories(fit, "arm").query("scale == 'points' and group == '1'")
    assert np.interp(30, course["day"], course["estimate"]) == pytest.approx(treated, rel=0.005)


def test_associations_match_scipy(fit, data):
    estimates, covariates = fit.subject_estimates(data), data.baseline_covariates
    table = associations(estimates, covariates).set_index(["covariate", "effect"])["p"]
    assert table["age", "slope"] == pytest.approx(stats.pearsonr(covariates["age"], estimates["slope"]).pvalue)
    assert table["sex", "log_met"] == pytest.approx(
        stats.f_oneway(*(group for _, group in estimates["log_met"].groupby(covariates["sex"]))).pvalue
    )
