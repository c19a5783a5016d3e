"""Every variant against the slow likelihood, its own curvature, and the values it was simulated from."""

from functools import partial

import numpy as np
import pytest

import modelcore
from modelcore.families.irt_markov.example import TRIAL_SPEC, TRIAL_VALUES, example_trial
from modelcore.families.irt_markov.model import DiarySpec
from tests.support import slow_diary
from tests.support.helpers import FOUR_ITEMS, assert_covariance_matches_the_likelihood, study, z_scores

CORRELATIONS = {"corr[intercept,slope]": -0.4, "corr[intercept,log_met]": 0.5, "corr[slope,log_met]": 0.2}
VARIANTS = {
    "linear": ({}, {}),
    "constant": ({"met": "constant"}, {"met": 2.0}),
    "power": ({"met": "power"}, {"met_power": 0.3}),
    "item": ({"met": "item"}, {f"met[{item}]": met for item, met in zip(FOUR_ITEMS, (0.7, 1.5, 3, 5), strict=True)}),
    "none": ({"met": "none"}, {}),
    "box-cox": ({"box_cox": True}, {"box_cox": 0.4}),
    "correlated": ({"correlated": True}, CORRELATIONS),
    "correlated box-cox": ({"correlated": True, "box_cox": True}, CORRELATIONS | {"box_cox": -0.3}),
    "covariates": (
        {"covariates": ["age", "sex", "dose"]},
        {"age": 0.0, "age:time": 0.05, "slope": 0.3, "sex[male]": 0.5, "sex[male]:time": -1.0, "dose": -0.3},
    ),
    "abrupt trial": (
        {"treatment": {"arm": "arm", "effect": "both"}},
        {"placebo": -0.3, "arm:shift": -0.5, "arm:time": -2.0},
    ),
    "gradual trial": (
        {"treatment": {"arm": "arm", "gradual": True}},
        {"placebo": -0.5, "arm:shift": -1.0, "onset": 3.0},
    ),
    "borrowed items": (
        {"items_from": "EXACT", "correlated": True},
        CORRELATIONS | {"intercept": 0.6, "sd[intercept]": 0.7},
    ),
}


def mean(origins, values, rows):
    get, day = lambda name: values.get(name, 0), rows["day"].to_numpy()
    age = rows["age"].to_numpy() - origins.get("age", 0)
    dose = rows["dose"].to_numpy() - origins.get("dose", 0)
    male = (rows["sex"] == "male").to_numpy()
    arm = rows["arm"].to_numpy()
    started = np.where(day > 0, 1 - 2 ** (-day / values["onset"]) if "onset" in values else 1, 0)
    level = get("intercept") + get("age") * age + get("sex[male]") * male + get("dose") * dose
    rate = get("slope") + get("age:time") * age + get("sex[male]:time") * male + get("arm:time") * arm * (day > 0)
    return level + rate * day / 365 + (get("placebo") + get("arm:shift") * arm) * started


@pytest.mark.parametrize("name", VARIANTS)
def test_loglik_agrees_with_the_slow_one(name):
    settings, values = VARIANTS[name]
    spec = DiarySpec(**settings)
    data = study(spec, values | {"sd[slope]": 15.0}, subjects=10, days=14, items=FOUR_ITEMS[:2], run_in=3, gaps=0.15)
    # Held variances keep the slow grid, which needs a regular covariance, in business on so few subjects.
    held = {"sd[slope]": 15.0} | {
        name: value for name, value in values.items() if name.startswith(("corr", "box", "onset", "sd"))
    }
    fit = modelcore.fit(data, spec, fixed=held | ({} if spec.met == "none" else {"sd[log_met]": 0.7}))
    origins = {variable.name: variable.typical for variable in fit.variables}
    assert fit.loglik == pytest.approx(slow_diary.loglik(fit, data, points=8, mean=partial(mean, origins)), abs=0.01)


@pytest.mark.parametrize("name", VARIANTS)
def test_recovers_the_truth_with_honest_errors(name):
    settings, values = VARIANTS[name]
    spec, values = DiarySpec(**settings), values | {"sd[slope]": 4.0}
    data = study(spec, values, subjects=150, days=70, run_in=7, gaps=0.05)
    fit = modelcore.fit(data, spec)
    assert fit.converged
    assert z_scores(fit, modelcore.published_exact().values | values).abs().max(skipna=False) < 3.5
    assert_covariance_matches_the_likelihood(fit, data, order=6)


def test_the_example_trial_gives_back_its_gradual_shift():
    fit = modelcore.fit(example_trial(), TRIAL_SPEC)
    assert z_scores(fit, modelcore.published_exact().values | TRIAL_VALUES).abs().max(skipna=False) < 3.5
    assert fit.table().loc["arm:shift", "upper"] < 0


@pytest.fixture(scope="module")
def data():
    return study(DiarySpec(correlated=True), CORRELATIONS | {"sd[slope]": 5.0}, subjects=60)


@pytest.fixture(scope="module")
def free(data):
    return modelcore.fit(data, correlated=True, covariates=["age"])


@pytest.mark.parametrize(
    "name",
    ["slope", "age", "met_end", "sd[slope]", "a[item8]", "b[item8,2]", "c[item9,1]", *CORRELATIONS],
)
def test_any_parameter_can_be_fixed(name, data, free):
    row = free.table(derived=name.startswith("b[")).loc[name]
    at_estimate = modelcore.fit(data, free.spec, fixed={name: row.estimate})
    assert at_estimate.loglik == pytest.approx(free.loglik, abs=0.01)
    assert at_estimate.free == free.free - 1

    moved = modelcore.fit(data, free.spec, fixed={name: row.estimate + 0.5 * row.model_se})
    shown = moved.table(derived=name.startswith("b[")).loc[name]
    assert (shown.estimate, shown.status) == (pytest.approx(row.estimate + 0.5 * row.model_se), "fixed")
    assert np.isnan(shown.se)
    assert moved.ofv - free.ofv == pytest.approx(0.25, abs=0.06)
    assert modelcore.compare([free, moved])["df"].max() == 1


def test_a_variance_can_be_fixed_at_zero(data):
    fit = modelcore.fit(data, correlated=True, fixed={"sd[slope]": 0})
    assert (
        fit.converged and "corr[intercept,log_met]" in fit.parameters and "corr[intercept,slope]" not in fit.parameters
    )


def test_an_earlier_fit_gives_settings_and_a_head_start(data, free):
    again = modelcore.fit(data, start=free)
    assert again.spec == free.spec and again.iterations <= 2 < free.iterations
    smaller = modelcore.fit(data, start=free, covariates=[])
    cold = modelcore.fit(data, correlated=True)
    assert smaller.loglik == pytest.approx(cold.loglik, abs=0.01)


def test_items_from_a_saved_fit_give_back_its_scale(data):
    source = modelcore.fit(data)
    fit = modelcore.fit(data, items_from=source)
    assert (fit.values["intercept"], fit.values["sd[intercept]"]) == pytest.approx((0, 1), abs=0.01)
    assert fit.loglik == pytest.approx(source.loglik, abs=0.01)
    table = modelcore.compare([source, fit])
    assert table["rank"].isna().tolist() == [False, True] and table["p"].isna().all()


def test_comparison_tests_only_nested_fits_and_ranks_only_like_with_like(data):
    settings = {
        "constant": {"met": "constant"}, "linear": {}, "power": {"met": "power"}, "age": {"covariates": ["age"]},
        "none": {"met": "none"}, "published": {"items_from": "EXACT"}, "subset": {"items": FOUR_ITEMS[:3]},
        "no slope": {"fixed": {"sd[slope]": 0}},
    }  # fmt: skip
    fits = {name: modelcore.fit(data, **variant) for name, variant in settings.items()}
    table = modelcore.compare(fits, reference="linear")
    assert table["test"].to_dict() == {
        "linear": "reference", "constant": "nested", "power": "not nested", "age": "nested", "published": "nested",
        "none": "nested, at a boundary", "no slope": "nested, at a boundary", "subset": "reference",
    }  # fmt: skip
    by_chi_square = np.exp((fits["age"].ofv - fits["linear"].ofv) / 2)  # with 2 df
    assert by_chi_square < table.loc["age", "p"] < by_chi_square + 0.05
    assert (table.loc["subset", "data"], table.loc["subset", "rank"]) == (2, 1)
    assert table.query("data == 1")["aic"].is_monotonic_increasing
