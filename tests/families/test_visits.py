"""The longitudinal IRT model against TMB, mirt, published values, a slow likelihood and simulated truth."""

import json
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import modelcore
from cli import main
from modelcore.diagnostics.bands import share_inside
from modelcore.irt.baseline import baseline_table
from modelcore.irt.effects import observed_course
from tests.support import slow_visits
from tests.support.helpers import REFERENCE, assert_covariance_matches_the_likelihood, z_scores

FEW = ["NP2DRES", "NP2RISE", "NP2WALK", "NP3FACXP", "NP3FTAPR", "NP3BRADY"]
real_data = pytest.mark.skipif("SYMPTRACE_REAL_DATA" not in os.environ, reason="needs the folder of public studies")


def peer(name):
    return json.loads((REFERENCE / f"visits400.{name}.json").read_text())


def assert_agrees(fit, reference, within):
    table = fit.table()
    assert fit.converged and set(table.index) == set(reference["estimate"])
    assert ((table["estimate"] - table.index.map(reference["estimate"])).abs() / table["se"]).max() < within
    assert table["model_se"][list(reference["se"])].to_dict() == pytest.approx(reference["se"], rel=0.02)


@pytest.fixture(scope="module")
def fit400(visits400):
    return modelcore.fit(visits400, covariates=["hy2"])


def test_agrees_with_tmb(fit400):
    assert_agrees(fit400, peer("tmb"), within=0.25)
    assert fit400.loglik == pytest.approx(peer("tmb")["exact_loglik_at_estimate"], abs=0.05)


def test_loglik_agrees_with_a_dense_quadrature(fit400, visits400):
    assert fit400.loglik == pytest.approx(slow_visits.loglik(fit400, visits400, points=5), abs=0.05)


def test_one_visit_a_subject_is_mirts_graded_response_model():
    frame = pd.read_csv(REFERENCE / "visits400.csv").filter(like="NP3").reset_index(names="id")
    fit = modelcore.fit(modelcore.read(frame))
    assert_agrees(fit, peer("mirt"), within=0.05)
    assert fit.loglik == pytest.approx(peer("mirt")["loglik"], abs=0.2)


@real_data
@pytest.mark.parametrize(("flag", "published"), [("--no-random-slope", -1701.379), ("--random-slope", -1662.743)])
def test_published_logliks_of_the_schizophrenia_trial(flag, published, capsys):
    path = Path(os.environ["SYMPTRACE_REAL_DATA"], "mixor_schizophrenia.csv")
    flags = "--model longitudinal-irt --time SqrtWeek --time-unit years --items imps79o --covariates TxDrug --json"
    assert main(["fit", str(path), flag, *flags.split()]) == 0
    assert json.loads(capsys.readouterr().out)["loglik"] == pytest.approx(published, abs=0.02)


@real_data
def test_happiness_and_depression_as_two_domains():
    domains = {
        name: [f"{name}{number:02}" for number in range(1, count + 1)] for name, count in (("ahi", 24), ("cesd", 20))
    }
    path = Path(os.environ["SYMPTRACE_REAL_DATA"], "woodworth_ahi_cesd_long.csv")
    fit = modelcore.fit(modelcore.read(path, items=domains["ahi"] + domains["cesd"], repeats="first"), domains=domains)
    assert fit.converged and fit.values["corr[ahi.intercept,cesd.intercept]"] < -0.6
    assert [item.name for item in fit.items if fit.values[item.discrimination_name] < 0] == [
        "cesd04",
        "cesd08",
        "cesd12",
        "cesd16",
    ]


def test_the_example_is_the_papers_size_and_recovers_table_3():
    data = modelcore.example("longitudinal-irt")
    fit = modelcore.fit(data, covariates=["hy2"])
    assert (len(data.subject_ids), len(data.days)) == (3573, pytest.approx(14_900, rel=0.02))
    first = data.to_frame().query("day == 0")
    for part, sums in (("NP2", [6.2, 8.8]), ("NP3", [15.7, 26.0])):
        assert first.filter(like=part).sum(axis=1).groupby(first["hy2"]).mean().tolist() == pytest.approx(sums, rel=0.1)
    table_3 = {
        "part2.time": 0.222, "part2.hy2": 0.492, "part2.hy2:time": -0.039, "sd[part2.slope]": 0.267,
        "part3.time": 0.312, "part3.hy2": 1.181, "part3.hy2:time": -0.151, "sd[part3.slope]": 0.407,
        "corr[part2.intercept,part2.slope]": -0.160, "corr[part3.intercept,part3.slope]": -0.215,
        "corr[part2.intercept,part3.intercept]": 0.360, "corr[part2.intercept,part3.slope]": 0.053,
        "corr[part2.slope,part3.intercept]": -0.098, "corr[part2.slope,part3.slope]": 0.610,
    }  # fmt: skip
    assert z_scores(fit, table_3)[list(table_3)].abs().max(skipna=False) < 3.5
    assert z_scores(fit, modelcore.published_updrs().values).std() < 1.3


@pytest.fixture(scope="module")
def sparse():
    """Few items, and a tenth of the answers missing."""
    data = modelcore.example("longitudinal-irt", seed=5, subjects=250).select(FEW)
    return replace(data, scores=np.where(np.random.default_rng(0).random(data.scores.shape) < 0.1, np.nan, data.scores))


@pytest.mark.parametrize(
    "settings",
    [
        {}, {"parts": ["part3"]}, {"random_slope": False}, {"interaction": False, "items_from": "MDS-UPDRS"},
        {"domains": {"limbs": FEW[::2], "trunk": FEW[1::2]}, "random_slope": False},
        {"parts": ["part2"], "items": FEW[:1], "random_slope": False},
    ],
    ids=str,
)  # fmt: skip
def test_variants_agree_with_the_slow_likelihood_and_their_curvature(sparse, settings):
    fit = modelcore.fit(sparse, covariates=["hy2"], **settings)
    points = 7 if len(fit.shrinkage) == 4 else 21
    assert fit.loglik == pytest.approx(slow_visits.loglik(fit, fit.rows(sparse), points), abs=0.05)
    assert_covariance_matches_the_likelihood(fit, sparse, order=points + 1, tolerance=0.03, level=0.06)


def test_a_gradual_treatment_in_two_domains_has_honest_errors(sparse):
    shifted = modelcore.fit(sparse, treatment={"arm": "hy2", "gradual": True}, random_slope=False)
    assert shifted.converged and {"part2.hy2:shift", "part3.onset"} <= set(shifted.parameters)
    held = {name: value for name, value in shifted.values.items() if shifted.parameters[name].status == "boundary"}
    assert_covariance_matches_the_likelihood(
        modelcore.fit(sparse, start=shifted, fixed=held), sparse, order=15, tolerance=0.05
    )


def test_the_joint_fit_stands_beside_the_two_separate_ones(visits400, fit400):
    fits = [modelcore.fit(visits400, spec) for spec in modelcore.ladder(fit400.spec, visits400)]
    table = modelcore.compare(fits, reference=fit400.spec.title)
    pair = table.loc["part2 alone, with hy2 + part3 alone, with hy2"]
    assert (pair["data"], pair["df"], pair["rank"]) == (1, 4, 3)
    assert pair["aic"] == pytest.approx(fits[2].aic + fits[3].aic) and table["data"].nunique() == 3
    unlinked = {name: 0 for name in fit400.parameters if "part2" in name and "part3" in name}
    assert modelcore.fit(visits400, start=fit400, fixed=unlinked).ofv == pytest.approx(pair["ofv"], abs=0.1)


def test_rates_and_contrasts_are_sums_of_coefficients(fit400):
    table = modelcore.rates(fit400, "hy2").query("scale == 'severity'").set_index(["domain", "effect"])
    weights = (
        pd.Series({"part2.time": 1, "part2.hy2:time": 1, "part3.time": -1, "part3.hy2:time": -1})
        .reindex(fit400.values)
        .fillna(0)
    )
    expected = [weights @ pd.Series(fit400.values), np.sqrt(weights @ np.array(fit400.covariance) @ weights)]
    assert table.loc[("part2 minus part3", "hy2: 1"), ["estimate", "model_se"]].tolist() == pytest.approx(
        expected, rel=1e-3
    )
    assert table.loc[("part3", "hy2: 1 minus 0"), "p"] == pytest.approx(
        fit400.table().loc["part3.hy2:time", "p"], rel=1e-3
    )


def test_checks_hold_by_domain_and_the_course_follows_the_data(fit400, visits400):
    tables = modelcore.predictive_checks(fit400, visits400, replicates=300, stratify="hy2", bins=5)
    assert all(share_inside(tables[name]) > 0.9 for name in ("scores", "proportions", "transitions", "totals"))
    assert tables["totals"].groupby("domain")["observed"].max().le([52, 132]).all() and "exacerbations" not in tables
    assert modelcore.residual_checks(fit400, visits400)["correlations"]["correlation"].abs().max() < 0.15
    fitted = modelcore.trajectories(fit400, "hy2").query("scale == 'points' and domain == 'part3' and group == '1'")
    seen = observed_course(fit400, visits400, "hy2").query("domain == 'part3' and group == '1' and day < 900")
    assert seen["observed"].to_numpy() == pytest.approx(
        np.interp(seen["day"], fitted["day"], fitted["estimate"]), rel=0.06
    )


def test_the_baseline_table_matches_scipy(sparse):
    table = baseline_table(modelcore.fit(sparse, random_slope=False), sparse, "hy2").set_index("characteristic")
    first = sparse.to_frame().groupby("id").first()
    ages = [group for _, group in first["age"].groupby(first["hy2"])]
    assert table.loc["age", "p"] == pytest.approx(stats.ttest_ind(*ages, equal_var=False).pvalue)
    assert table.loc["age", "hy2: 1"] == f"{ages[1].mean():.4g} ({ages[1].std():.3g})"
    assert table.loc["sex: female", "p"] == pytest.approx(
        stats.chi2_contingency(pd.crosstab(first["sex"], first["hy2"]), False).pvalue
    )


VISITS = """PATNO,date,NHY,therapy,on,code_upd2310_gait,NP2WALK
a,2020-01-01,1,2020-08-01,0,0,1
a,2020-07-01,2,2020-08-01,0,1,0
a,2021-01-01,3,2020-08-01,1,2,2
b,2020-01-01,2,,0,1,
b,2021-01-01,2,,0,2,1
c,2020-01-01,3,,0,2,0
d,2020-01-01,101,,1,0,2
d,2021-01-01,2,,0,1,1
"""


@pytest.mark.parametrize(
    ("settings", "rows"),
    [
        ({"covariates": ["NHY"]}, [0, 1, 2, 3, 4, 5]),
        ({"until": "therapy"}, [0, 1, 3, 4, 5, 6, 7]),
        ({"until": "on"}, [0, 1, 3, 4, 5]),
        ({"complete_visits": True, "keep": {"NHY": ["1", "2"]}}, [0, 1, 2, 4]),
    ],
)
def test_visits_are_selected_as_asked_and_the_stage_is_the_baseline_one(tmp_path, fit400, settings, rows):
    (tmp_path / "visits.csv").write_text(VISITS)
    data = modelcore.read(tmp_path / "visits.csv")
    assert [item.title for item in data.items] == ["2.12 Walking, balance", "3.10 Walking pattern"]
    np.testing.assert_array_equal(data.covariates["NHY"], [1, 1, 1, 2, 2, 3, np.nan, np.nan])
    kept, notes = type(fit400.spec)(**settings).selection(data)
    assert np.flatnonzero(kept).tolist() == rows and notes


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"parts": ["part4"]}, "no domain part4"),
        ({"domains": {"a": FEW[:2], "b": FEW[1:]}}, "in two domains"),
        ({"domains": {"a": FEW[:2], "b": FEW[2:4], "c": FEW[4:]}}, "one or two"),
        ({"met": "linear"}, "no setting “met”"),
        ({"method": "bayes", "fixed": {"b[NP2DRES,1]": 0}}, "cannot hold single thresholds"),
    ],
)
def test_impossible_settings_are_refused_by_name(sparse, settings, words):
    with pytest.raises(modelcore.InputError, match=words):
        modelcore.fit(sparse, **settings)


def test_two_items_at_one_visit_cannot_be_fitted(sparse):
    binary = sparse.select(FEW[:2], sparse.days == 0)
    fit = modelcore.fit(replace(binary, scores=np.minimum(binary.scores, 1)))
    assert not fit.converged and "a[NP2" in next(check.message for check in fit.checks if check.name == "Hessian")
