"""The diary model against TMB, a slow likelihood, finite differences and the values it was simulated from."""

import json

import numpy as np
import pytest
from scipy import stats

import modelcore
from modelcore.diagnostics.bands import share_inside
from tests.support import slow_diary
from tests.support.helpers import REFERENCE, loglik_function, z_scores

TMB = json.loads((REFERENCE / "diary24.tmb.json").read_text())


def test_estimates_and_errors_agree_with_tmb(fit24):
    table = fit24.table()
    assert fit24.converged and fit24.health == "ok"
    assert set(table.index) == set(TMB["estimate"])
    assert ((table["estimate"] - table.index.map(TMB["estimate"])).abs() / table["se"]).max() < 0.1
    assert table["model_se"][list(TMB["se"])].to_dict() == pytest.approx(TMB["se"], rel=0.02)
    assert fit24.loglik == pytest.approx(TMB["exact_loglik_at_estimate"], abs=0.01)


def test_loglik_agrees_with_expm_on_a_dense_grid(fit24, diary24):
    assert fit24.loglik == pytest.approx(slow_diary.loglik(fit24, diary24, points=5), abs=0.01)


def test_standard_errors_agree_with_a_finite_difference_hessian(fit24, diary24):
    loglik, values = loglik_function(fit24, diary24, order=4), fit24.values
    se = np.sqrt(np.diag(fit24.covariance))
    steps = 0.02 * np.diag(se)

    def bend(step):
        return sum(loglik(dict(zip(values, [*values.values()] + sign * step, strict=True))) for sign in (1, -1)) - peak

    peak = 2 * loglik(values)
    hessian = np.diag([bend(step) for step in steps])
    for i, j in zip(*np.triu_indices(len(se), 1), strict=True):
        hessian[i, j] = hessian[j, i] = (bend(steps[i] + steps[j]) - hessian[i, i] - hessian[j, j]) / 2
    assert np.sqrt(np.diag(np.linalg.inv(-hessian))) * 0.02 == pytest.approx(1, abs=0.02)


def test_criteria_and_intervals(fit24):
    row = fit24.table().loc["a[item1]"]
    assert (fit24.aic, fit24.bic) == pytest.approx((-2 * fit24.loglik + 46, -2 * fit24.loglik + 23 * np.log(24)))
    assert (row.rse, row.upper) == pytest.approx(
        (100 * row.se / row.estimate, row.estimate + stats.t.ppf(0.975, 23) * row.se), rel=1e-3
    )
    assert fit24.table().loc["sd[slope]", "lower"] > 0


def test_shrinkage_is_that_of_the_subjects_estimates(fit24, diary24):
    spread = fit24.subject_estimates(diary24).std(ddof=0)
    expected = {name: 1 - spread[name] / fit24.values.get(f"sd[{name}]", 1) for name in spread.index}
    assert fit24.shrinkage == pytest.approx(expected, abs=1e-3)


def test_a_fit_survives_json(fit24):
    assert modelcore.load_fit(fit24.model_dump_json()) == fit24


@pytest.fixture(scope="module")
def example():
    return modelcore.example()


@pytest.fixture(scope="module")
def ladder(example):
    first = modelcore.fit(example)
    return [
        first if spec == first.spec else modelcore.fit(example, spec) for spec in modelcore.ladder(first.spec, example)
    ]


def test_the_example_is_like_the_papers_study(example):
    last_days = example.days[example.starts[1:] - 1]
    assert len(example.subject_ids) == 127 and example.about.simulated
    assert example.answers == pytest.approx(560_000, rel=0.05)
    assert (last_days < 358).mean() == pytest.approx(0.28, abs=0.03)


def test_the_example_recovers_the_published_values(ladder):
    linear = next(fit for fit in ladder if fit.spec.met == "linear")
    assert z_scores(linear, modelcore.published_exact().values).abs().max(skipna=False) < 3.5
    table = linear.table()
    assert ((table["estimate"] - modelcore.published_exact().table()["estimate"]) / table["se"]).abs().max() < 3.5


def test_linear_met_wins_the_ladder(ladder):
    table = modelcore.compare(ladder)
    assert all(fit.converged for fit in ladder)
    assert (table.index[0], table.index[-1]) == ("MET linear in time", "No Markov elements")
    assert set(table["reference"]) == {"Constant MET"}


def test_only_the_markov_model_passes_the_transition_check(ladder, example):
    inside = {
        fit.spec.met: share_inside(modelcore.predictive_checks(fit, example, replicates=200)["transitions"])
        for fit in ladder
        if fit.spec.met in ("linear", "none")
    }
    assert inside["linear"] > 0.9 and inside["none"] < 0.3
