"""Data that break other tools, each with its right result."""

import numpy as np
import pandas as pd
import pytest

import modelcore
from benchmarks.sham_arms import SHAM, STUDIES, with_sham_arm
from modelcore import InputError
from modelcore.families.irt_markov.model import DiarySpec
from tests.support.helpers import study


@pytest.fixture(scope="module")
def frame():
    return study(values={"sd[slope]": 5.0}, subjects=30, days=40).to_frame()


@pytest.fixture(scope="module")
def plain(frame):
    return modelcore.fit(modelcore.read(frame))


def check(fit, name):
    return next(each for each in fit.checks if each.name == name)


def draw_every_view(fit, data):
    tables = modelcore.predictive_checks(fit, data, replicates=20) | modelcore.residual_checks(fit, data)
    for item in fit.items:
        for kind in ("category", "cumulative", "expected"):
            assert modelcore.item_curves(fit, item.name, kind)["estimate"].notna().all()
    assert np.isfinite(modelcore.information(fit)["information"]).all()
    assert np.isfinite(modelcore.trajectories(fit)["estimate"]).all()
    return tables


def test_blank_days_shuffled_rows_and_new_ids_give_the_same_fit(frame, plain):
    blank = frame.head(3).assign(day=400, **dict.fromkeys(frame.filter(like="item"), pd.NA))
    changed = pd.concat([frame, blank]).sample(frac=1, random_state=0)
    fit = modelcore.fit(modelcore.read(changed.assign(id=changed["id"].str[::-1])))
    assert fit.values == pytest.approx(plain.values, rel=1e-5)


def test_units_only_rescale(frame):
    in_days = modelcore.fit(modelcore.read(frame), covariates=["age"])
    changed = frame.assign(years=frame["day"] / 365, age=frame["age"] / 10).drop(columns="day")
    in_years = modelcore.fit(modelcore.read(changed), covariates=["age"])
    assert in_years.values == pytest.approx(
        {n: v * (10 if n.startswith("age") else 1) for n, v in in_days.values.items()}, rel=1e-4
    )


def test_a_covariate_far_from_zero_fits_like_a_centred_one(frame):
    near, far = (
        modelcore.fit(modelcore.read(frame.assign(x=frame["age"] / 8 + shift)), covariates=["x"])
        for shift in (-8, 2000)
    )
    assert far.converged and far.loglik == pytest.approx(near.loglik, abs=0.01)
    assert far.table().loc["x", "se"] == pytest.approx(near.table().loc["x", "se"], rel=0.01)


def test_a_score_that_nobody_gave_has_no_threshold(frame):
    data = modelcore.read(frame.assign(item9=frame["item9"].replace(2, 1)))
    fit = modelcore.fit(data)
    assert [name for name in fit.table().index if name.startswith("b[item9")] == [
        "b[item9,1]",
        "b[item9,3]",
        "b[item9,4]",
    ]
    assert "item9 (2)" in " ".join(fit.study.notes)
    assert set(fit.simulate(data).to_frame()["item9"]) == {0, 1, 3, 4}

    borrowing = modelcore.fit(modelcore.read(frame), items_from=fit)
    assert f"item9 ({(frame['item9'] == 2).sum()} answers)" in " ".join(borrowing.study.notes)


def test_two_scores_work_everywhere_and_one_is_left_out_by_name(frame):
    data = modelcore.read(frame.assign(item2=frame["item2"].clip(upper=1), item8=2))
    fit = modelcore.fit(data)
    assert fit.converged and "a[item8]" not in fit.parameters and "never varies: item8" in " ".join(fit.study.notes)
    assert set(draw_every_view(fit, data)["item_scores"].query("item == 'item2'")["score"]) == {0, 1}


def test_one_item_with_eleven_scores(frame):
    total = frame.filter(like="item").sum(axis=1).clip(upper=10)
    data = modelcore.read(frame[["id", "day"]].assign(pain=total))
    fit = modelcore.fit(data)
    assert fit.converged and len(fit.items[0].scores) == 11
    draw_every_view(fit, data)


def test_a_reverse_keyed_item_is_flagged_and_fits_as_well(frame, plain):
    fit = modelcore.fit(modelcore.read(frame.assign(item8=3 - frame["item8"])))
    assert fit.loglik == pytest.approx(plain.loglik, abs=0.01)
    assert fit.values["a[item8]"] == pytest.approx(-plain.values["a[item8]"], rel=0.01)
    assert check(fit, "Item direction").status == "warning" and "item8" in check(fit, "Item direction").message


def test_a_missing_answer_makes_the_total_missing(frame):
    data = modelcore.read(frame.assign(item2=frame["item2"].where(frame["day"] < 20)))
    tables = draw_every_view(modelcore.fit(data), data)
    assert tables["totals"]["x"].max() < 22 < tables["scores"]["x"].max()


def test_a_missing_covariate_is_counted_and_sets_the_fit_apart(frame, plain):
    fit = modelcore.fit(
        modelcore.read(frame.assign(age=frame["age"].where(frame["id"] > "SIM-0003"))), covariates=["age"]
    )
    assert fit.study.subjects == 27 and "3 subjects" in fit.study.notes[0]
    assert modelcore.compare([plain, fit])["data"].tolist() == [1, 2]


def test_no_variation_in_slope_is_a_result():
    fit = modelcore.fit(study(values={"sd[slope]": 0.0}, seed=3))
    row = fit.table().loc["sd[slope]"]
    assert fit.converged and (row.status, row.lower) == ("boundary", 0) and 0 < row.upper < 5
    assert "sd[slope]" in check(fit, "Boundaries").message


def test_a_perfect_correlation_is_a_result():
    values = {"sd[slope]": 3.0, "corr[intercept,slope]": 0.9999}
    spec = DiarySpec(met="none", correlated=True)
    fits = [modelcore.fit(study(spec, values, seed=seed), spec) for seed in range(4)]
    assert all(fit.converged for fit in fits)
    assert "boundary" in {fit.parameters["corr[intercept,slope]"].status for fit in fits}


def test_answers_without_memory_never_pass_as_a_healthy_markov_fit():
    fit = modelcore.fit(study(DiarySpec(met="none"), seed=2))
    assert fit.health != "ok" or fit.values["met_end"] < 0.2
    assert fit.converged or fit.table()["lower"].isna().all()


def test_an_item_entered_twice_under_separation_is_named():
    frame = study(subjects=12, days=20).to_frame()
    fit = modelcore.fit(
        modelcore.read(frame.assign(item8=(frame.groupby("id")["item9"].transform("mean") > 1) * 1)), met="none"
    )
    assert not fit.converged and "item8" in check(fit, "Hessian").message
    assert fit.table()[["se", "lower", "upper"]].isna().all(axis=None)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"covariates": ["age", "twin"]}, "twin cannot be estimated"),
        ({"covariates": ["height"]}, "no covariate “height”"),
        ({"covariates": ["arm"], "treatment": {"arm": "arm"}}, "used twice"),
        ({"treatment": {"arm": "dose"}}, "arm changes over time"),
        ({"covariates": ["sex"], "references": {"sex": "x"}}, "no group “x”"),
        ({"fixed": {"met": 1}}, "no parameter met"),
        ({"fixed": {"met_start": 0}}, "positive"),
        ({"fixed": {"sd[slope]": -1}}, "zero or more"),
        ({"fixed": {"b[item2,1]": 2, "b[item2,2]": 1}}, "out of order"),
        ({"items": ["item99"]}, "no item item99"),
        ({"met": "none", "box_cox": True}, "box_cox"),
        ({"met": "cubic"}, "met"),
        ({"model": "rasch"}, "no model “rasch”"),
    ],
)
def test_impossible_settings_are_refused_by_name(frame, settings, words):
    with pytest.raises(InputError, match=words):
        modelcore.fit(modelcore.read(frame.assign(twin=2 * frame["age"])), **settings)


def test_one_row_a_subject_is_not_a_diary(frame):
    with pytest.raises(InputError, match="not a diary"):
        modelcore.fit(modelcore.read(frame[frame["day"] == 0]), model="irt-markov")


def test_a_diary_without_memory_holds_the_sd_of_met_and_says_so():
    data = with_sham_arm(STUDIES["simulated-diary"].data(28), 28)
    fit = modelcore.fit(data, model="irt-markov", treatment={"arm": SHAM})
    assert fit.converged and fit.parameters["sd[log_met]"].status == "fixed"
    assert [check.status for check in fit.checks if check.name == "Memory"] == ["warning"]
