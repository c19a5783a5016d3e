"""What-if simulations. Their error rates need thousands of trials: see benchmarks/trial_validation.py."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize

import modelcore
from cli import main
from modelcore import InputError
from modelcore.families.irt_markov.model import DiarySpec
from modelcore.irt.model import IrtModel
from modelcore.parameters.variables import coarsened
from modelcore.trials.design import drawn_values
from modelcore.trials.files import nonmem_table
from modelcore.trials.mmrm import mmrm
from modelcore.trials.power import _Tests
from tests.support.helpers import ROOT, study

SCENARIOS = ROOT / "docs" / "scenarios"


def arms(size, **effect):
    return [{"name": "Placebo", "size": size}, {"name": "Active", "size": size, **effect}]


def test_mmrm_agrees_with_a_direct_reml_fit():
    generator = np.random.default_rng(0)
    design = np.column_stack([np.arange(60) % 2, np.ones(60), generator.normal(size=60)])
    outcomes = design @ generator.normal(size=(3, 3)) + generator.normal(size=(60, 3)).cumsum(axis=1)
    outcomes[generator.random((60, 3)) < 0.2] = np.nan
    seen = np.isfinite(outcomes).ravel()
    x = np.einsum("np,vw->nvwp", design, np.eye(3)).reshape(180, 9)[seen]
    y = outcomes.ravel()[seen]

    def generalised(root):
        lower = np.zeros((3, 3))
        lower[np.tril_indices(3)] = root
        weights = np.linalg.inv(np.kron(np.eye(60), lower @ lower.T)[np.ix_(seen, seen)])
        information = x.T @ weights @ x
        residuals = y - x @ (beta := np.linalg.solve(information, x.T @ weights @ y))
        deviance = residuals @ weights @ residuals - np.linalg.slogdet(weights)[1] + np.linalg.slogdet(information)[1]
        return deviance, beta[-3:], np.sqrt(np.diag(np.linalg.inv(information)))[-3:]

    best = minimize(lambda root: generalised(root)[0], np.ones(6)).x
    np.testing.assert_allclose(mmrm(outcomes, design)[:2], generalised(best)[1:], rtol=1e-4)


@pytest.mark.parametrize("settings", [{}, {"met": "power", "box_cox": True}, {"met": "none", "covariates": ["age"]}])
def test_pooling_fixed_items_gives_the_same_fit(monkeypatch, settings):
    data = study(values={"sd[slope]": 3.0}, subjects=20, days=30)
    spec = DiarySpec(items_from="EXACT", **settings)
    pooled = modelcore.fit(data, spec)
    assert not pooled.likelihood(data, pooled.values).components[0].response.size
    with_known_items = IrtModel.likelihood
    monkeypatch.setattr(IrtModel, "likelihood", lambda model, rows, _: with_known_items(model, rows))
    plain = modelcore.fit(data, spec)
    assert pooled.converged and pooled.loglik == pytest.approx(plain.loglik, abs=0.01)
    pd.testing.assert_frame_equal(*(fit.table()[["estimate", "se"]] for fit in (pooled, plain)), rtol=5e-3, atol=1e-3)


def test_an_effect_in_points_is_the_difference_in_a_large_trial():
    case = modelcore.what_if(
        "longitudinal-irt", arms=arms(10_000, shift={"part3": -3}, slope=-1), placebo=-2, dropout=0
    )
    rows = case.trial().to_frame()
    for part, wanted in (("NP3", -5), ("NP2", -2)):
        totals = rows.filter(like=part).sum(axis=1).groupby([rows["day"], rows["arm"]]).mean()
        assert (totals[730] - totals[0]).diff().iloc[1] == pytest.approx(wanted, abs=0.45)
    course = case.course()["course"].query("measure == 'change' and day == 730")
    assert course["mean"].diff().iloc[1] == pytest.approx(-5, abs=0.1) == case.design.truths()[1, 0]


def test_prediction_bands_hold_the_trials():
    case = modelcore.what_if(
        "longitudinal-irt", arms=arms(30, slowing=0.5), entry=(15, 40), dropout=0.3, dropout_ratio=2
    )
    band = case.course()["course"].query("measure == 'total' and day == 730 and arm == 'Placebo'").iloc[0]
    design = case.design
    means, staying = [], []
    for seed in range(100):
        rows = design.simulate(design.values, 1, np.random.default_rng(seed)).to_frame()
        totals = rows.filter(like="NP3").sum(axis=1)
        assert totals[rows["day"] == 0].between(15, 40).all() and (rows["day"] == 0).sum() == 60
        last = totals[(rows["day"] == 730) & (rows["arm"] == "Placebo")]
        means.append(last.mean())
        staying.append(len(last) / 30)
    assert 0.88 <= pd.Series(means).between(band["lower"], band["upper"]).mean() < 1
    assert np.mean(staying) == pytest.approx(0.7, abs=0.03)
    at_random = modelcore.what_if(json.loads(case.to_json()), dropout_ratio=1).course()["course"]
    assert at_random.query("measure == 'total' and day == 730")["mean"].iloc[0] > band["mean"] + 1


def test_an_events_population_and_effects_are_as_asked():
    asked = {"mix": {"hospital": 0.9, "age": 70}, "prior_events": 2, "base_rate": 2.5, "dropout": 0}
    case = modelcore.what_if("rate-severity", arms=arms(10_000, rate_ratio=0.6), **asked)
    trial = case.trial()
    rates = pd.Series(np.bincount(trial.events["subject"], minlength=20_000)).groupby(trial.covariates["arm"]).mean()
    assert rates.tolist() == pytest.approx([2.5, 1.5], rel=0.04)
    assert case.course()["course"].query("measure == 'events' and day == 365")["mean"].tolist() == pytest.approx(
        [2.5, 1.5], rel=0.02
    )
    people = modelcore.what_if("rate-severity", arms=arms(5000), mix=asked["mix"]).trial().covariates
    assert people[["hospital", "age"]].mean().tolist() == pytest.approx([0.9, 70], rel=0.015)


@pytest.mark.parametrize("layout", ["wide", "nonmem"])
@pytest.mark.parametrize(
    ("model", "scenario", "spec", "name", "truth"),
    [
        ("irt-markov", {"arms": arms(40, shift=-0.5), "days": 28, "onset": 0}, {"met": "linear"}, "shift", -0.5),
        (
            "longitudinal-irt",
            {"arms": arms(250, slope=-0.3)},
            {"covariates": ["hy2"], "parts": ["part3"]},
            "time",
            -0.3,
        ),
    ],
)
def test_a_simulated_trial_gives_back_its_effect(tmp_path, layout, model, scenario, spec, name, truth):
    case = modelcore.what_if(model, **scenario, unit="theta", placebo=0)
    (case.trial().to_frame() if layout == "wide" else nonmem_table(case.trial())).to_csv(
        tmp_path / "trial.csv", index=False
    )
    data = modelcore.read(tmp_path / "trial.csv", time_unit="days", instrument=case.fit.instrument)
    treatment = {"arm": "arm", "effect": "shift" if name == "shift" else "slope"}
    table = modelcore.fit(data, treatment=treatment, items_from=case.fit.instrument, **spec).table()
    row = table.loc[table.index.str.lower().str.endswith(f"arm:{name}")].iloc[0]
    assert abs(row["estimate"] - truth) < 3.5 * row["se"] < abs(truth)


def test_a_simulated_trial_of_events_gives_back_its_effects(tmp_path):
    trial = modelcore.what_if("rate-severity", arms=arms(2000, rate_ratio=0.6, odds_ratio=0.4)).trial()
    for table in (trial.to_frame(), nonmem_table(trial)):
        table.to_csv(tmp_path / "trial.csv", index=False)
        ratios = modelcore.ratios(
            modelcore.fit(modelcore.read(tmp_path / "trial.csv", time_unit="days"), treatment="arm")
        )
        found = ratios.iloc[[0, 2]]  # the hazard ratio and the odds ratio
        assert (
            (found["lower"] < [0.6, 0.4]).all() and (found["upper"] > [0.6, 0.4]).all() and found["upper"].max() < 0.8
        )


def test_a_seed_gives_the_same_result_with_any_number_of_workers():
    case = modelcore.what_if(
        "irt-markov", arms=arms(15, shift=-3), days=14, endpoint="Chest symptoms", trials=4, type_one=True
    )
    alone, together = (case.power(workers)["summary"] for workers in (1, 2))
    assert alone.equals(together) and alone["failed"].max() < 2 and "type_one" in alone


def test_failed_fits_do_not_reject_and_the_curve_follows_the_normal_formula():
    z = np.random.default_rng(0).normal(-2, 1, 20_000)
    results = np.column_stack([z, np.ones_like(z), np.full_like(z, 1e6)])
    tests = _Tests(results, -2)
    assert tests.rate(False)[0] == pytest.approx(0.516, abs=0.01) and tests.performance()["coverage"] == pytest.approx(
        0.95, abs=0.01
    )
    assert tests.curve(np.array([(2.8016 / 2) ** 2]))[0] == pytest.approx(0.8, abs=0.01)
    uncertain = _Tests(results + np.outer(np.random.default_rng(1).normal(size=len(z)), [1, 0, 0]), -2)
    assert uncertain.assurance(np.array([4]), tests) == pytest.approx(0.819, abs=0.01)  # Φ((4 − 1.96) / √5)
    results[::2] = np.nan
    assert (
        _Tests(results, -2).rate(False)[0] == pytest.approx(0.258, abs=0.01)
        and _Tests(results, -2).performance()["failed"] == 10_000
    )


def test_a_fits_scenario_exports_whole_and_draws_its_uncertainty(tmp_path, capsys):
    fit = modelcore.fit(modelcore.example("rate-severity", subjects=400), treatment="treated", covariates=["age"])
    draws = pd.DataFrame([drawn_values(fit, fit.values, np.random.default_rng(seed)) for seed in range(600)])
    assert draws.std().tolist() == pytest.approx(np.sqrt(np.diag(fit.covariance)), rel=0.2)
    four = [*arms(60, rate_ratio=0.5), {"name": "=Low", "size": 40}, {"name": "High", "rate_ratio": 0.3}]
    case = modelcore.what_if(fit, arms=four, days=500, assurance=True, effect_cv=0.3, primary="Active", trials=6)
    (tmp_path / "own.json").write_text(case.to_json(), "utf-8")
    assert main(["simulate", str(tmp_path / "own.json"), "--json"]) == 0
    result, summary = json.loads(capsys.readouterr().out), case.power()["summary"]
    assert [row["bias"] for row in result["summary"]] == pytest.approx(summary["bias"].tolist())
    assert (
        result["power"]["model"] == summary["power"][0] and "go beyond" in result["notes"][0] and "assurance" in result
    )
    assert summary["truth"][:3].tolist() == pytest.approx(np.log([0.5, 1, 0.3]))


@pytest.mark.parametrize("path", sorted(SCENARIOS.glob("*.json")), ids=lambda path: path.stem)
def test_the_example_scenarios_run(capsys, path):
    assert main(["simulate", str(path), "--trials", "1", "--seed", "3", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert {"model"} < set(result["power"]) and not any(row["failed"] for row in result["summary"])
    assert all((row["truth"] == 0) == path.stem.endswith("_null") for row in result["summary"])


def test_an_endpoint_may_span_both_domains():
    summary = modelcore.what_if(
        "longitudinal-irt", arms=arms(60, shift=-0.6), unit="theta", endpoint="Without tremor", trials=2
    ).power()["summary"]
    assert (
        summary["power"].tolist() == [1, 1]
        and summary["truth"][0] == pytest.approx(-0.6)
        and abs(summary["bias"][0]) < 0.2
    )


def test_coarsened_covariates_describe_nobody_but_keep_the_population():
    generator = np.random.default_rng(0)
    rows = np.column_stack([generator.random(500) < 0.3, generator.normal(60, 9, 500)])
    patterns, shares = coarsened(rows)
    assert shares.min() >= 5 / 500 and not np.isin(patterns[:, 1], rows[:, 1]).any() and set(patterns[:, 0]) == {0, 1}
    assert shares @ patterns == pytest.approx(rows.mean(axis=0), rel=0.03)
    assert shares @ patterns[:, 1] ** 2 == pytest.approx((rows[:, 1] ** 2).mean(), rel=0.002)


@pytest.mark.parametrize(
    ("model", "settings", "words"),
    [
        ("irt-markov", {"arms": arms(50, rate_ratio=0.5)}, "no setting rate_ratio"),
        ("irt-markov", {"arms": arms(50, shift=-60)}, "cannot move by -60"),
        ("irt-markov", {"arms": arms(50)[:1]}, "at least 2"),
        ("irt-markov", {"arms": arms(50, shift=-1)[::-1]}, "is the control"),
        ("irt-markov", {"entry": (49, 51)}, "meets the entry criteria"),
        ("irt-markov", {"overrides": {"met_end": 0}}, "positive"),
        ("irt-markov", {"overrides": {"a[item1]": 1}}, "no parameter a"),
        ("irt-markov", {"endpoint": "Tremor"}, "no endpoint"),
        ("irt-markov", {"arms": arms(10_000), "days": 700}, "the limit is"),
        ("longitudinal-irt", {"mix": {"hy2": 1.4}}, "Stay within hy2 0 to 1"),
        ("longitudinal-irt", {"placebo": {"part4": 1}}, "no domain part4"),
        ("rate-severity", {"entry": (1, 2)}, "no setting entry"),
        ("rate-severity", {"overrides": {"rate.intercept": 40}}, "over 200 events"),
    ],
)
def test_impossible_scenarios_are_refused_by_name(model, settings, words):
    with pytest.raises(InputError, match=words):
        modelcore.what_if(model, **settings).course()
