"""Each reported number is that of the arm and the patient that it names."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import modelcore
from modelcore import InputError
from modelcore.data.arms import recognised_control
from modelcore.parameters.variables import Variable
from tests.support.helpers import INPUTS, ROOT

BOTH = {"arm": "arm", "effect": "both"}


def with_column(data, **columns):
    return replace(data, covariates=data.covariates.assign(**columns))


def renamed(data, column, names):
    return with_column(data, **{column: pd.Categorical(data.covariates[column].astype(object).map(names))})


@pytest.fixture(scope="module")
def three_arms():
    return modelcore.read(INPUTS / "three_arms.csv")


@pytest.fixture(scope="module")
def trial(three_arms):
    return modelcore.fit(three_arms, treatment=BOTH, met="constant")


@pytest.fixture(scope="module")
def histories():
    return modelcore.example("rate-severity")


def test_rates_of_progression_leave_shifts_out(trial, three_arms):
    rates = modelcore.rates(trial, "arm").set_index(["scale", "effect"])["estimate"]
    values = trial.values
    assert values["arm[High]:shift"] < -0.5
    assert rates["severity", "arm: High"] == pytest.approx(values["slope"] + values["arm[High]:time"])
    no_shifts = {name: each.model_copy(update={"estimate": 0.0}) for name, each in trial.parameters.items()}
    no_shifts = {name: each for name, each in no_shifts.items() if name == "placebo" or name.endswith(":shift")}
    unshifted = trial.model_copy(update={"parameters": trial.parameters | no_shifts})
    course = modelcore.trajectories(unshifted, "arm").query("scale == 'points' and group == 'High'").set_index("day")
    assert rates["points", "arm: High"] == pytest.approx(np.diff(course["estimate"][[0, 28]])[0] * 365 / 28, rel=1e-3)

    flat = modelcore.fit(three_arms, treatment={"arm": "arm"}, met="constant", fixed={"slope": 0, "sd[slope]": 0})
    assert (modelcore.patient_list(flat, three_arms)["points_a_year"] == 0).all()
    assert set(modelcore.rates(flat, "arm")["effect"]) == {"arm: Placebo", "arm: Low", "arm: High"}


@pytest.mark.parametrize(
    ("levels", "control"),
    [
        (["Drug", "SoC"], "SoC"),
        (["Drug + SoC", "Standard of care"], "Standard of care"),
        (["High", "Placebo", "Usual care"], "Placebo"),
        (["Drug 10 mg", "Placebo QD"], "Placebo QD"),
        (["NonTreated", "Treated"], "NonTreated"),
        (["10 mg", "0 mg"], "0 mg"),
        (["High dose", "Standard dose"], None),
        (["1", "2"], None),
        (["Placebo QD", "Placebo BID", "Drug"], None),
    ],
)
def test_the_control_is_recognised_by_its_name(levels, control):
    assert recognised_control(levels) == control


def test_another_reference_changes_neither_the_placebo_response_nor_what_if(trial, three_arms):
    against_high = modelcore.fit(three_arms, trial.spec, references={"arm": "High"})
    one, other = (modelcore.effects(fit).query("effect == 'Placebo response'") for fit in (trial, against_high))
    assert one["estimate"].iloc[0] == pytest.approx(trial.values["placebo"])
    np.testing.assert_allclose(other[["estimate", "se"]], one[["estimate", "se"]], atol=0.005)
    assert against_high.table().loc["placebo", "meaning"] == "Shift after day 0, for arm High"
    assert modelcore.what_if(against_high).design.values["slope"] == pytest.approx(trial.values["slope"], abs=0.02)
    no_response = [
        modelcore.fit(three_arms, fit.spec, treatment=BOTH | {"placebo": False}) for fit in (trial, against_high)
    ]
    assert [against_high.loglik, no_response[1].loglik] == pytest.approx(
        [trial.loglik, no_response[0].loglik], abs=0.01
    )


def test_a_control_that_is_not_recognised_is_asked_for(trial, three_arms):
    coded = renamed(three_arms, "arm", {"High": "A", "Low": "B", "Placebo": "C"})
    unknown = modelcore.fit(coded, trial.spec)
    assert set(modelcore.effects(unknown)["effect"]) == {
        "arm: B against A",
        "arm: C against A",
        "Shift after day 0 (arm: A)",
    }
    with pytest.raises(InputError, match="which of A, B, C is the control"):
        modelcore.what_if(unknown).course()
    named = modelcore.fit(coded, trial.spec, control="C")
    response = modelcore.effects(named).query("effect == 'Placebo response (arm: C)'")["estimate"].iloc[0]
    assert response == pytest.approx(trial.values["placebo"], abs=1e-3)
    assert modelcore.what_if(named).design.values["slope"] == pytest.approx(trial.values["slope"], abs=0.02)
    with pytest.raises(InputError, match="no group “D”"):
        modelcore.fit(coded, trial.spec, control="D")


@pytest.mark.parametrize("settings", [{}, {"references": {"treated": "Drug"}}])
def test_what_if_starts_from_standard_care(histories, settings):
    data = renamed(histories, "treated", {0: "SoC", 1: "Drug"})
    case = modelcore.what_if(modelcore.fit(data, treatment="treated", **settings))
    in_control = (data.covariates["treated"] == "SoC").to_numpy()
    observed = in_control[data.events["subject"]].sum() / data.years_at_risk[in_control].sum()
    course = case.course()["course"].query("arm == 'SoC' and measure == 'events'")
    assert course["mean"].iloc[-1] == pytest.approx(observed, rel=0.04)
    assert modelcore.ratios(case.fit)["term"][0] in ("treated: Drug against SoC", "treated: SoC against Drug")


def test_adding_age_leaves_the_slope_and_the_bands_where_they_were(trial, three_arms, monkeypatch):
    aged = modelcore.fit(three_arms, trial.spec, covariates=["age"])
    before, after = trial.table(), aged.table()
    assert after.loc["slope", "meaning"] == "Change in severity a year, for age 66, arm Placebo"
    assert round(three_arms.baseline_covariates["age"].mean()) == 66
    for name in ("slope", "b[cough,2]"):
        assert after.loc[name, "estimate"] == pytest.approx(before.loc[name, "estimate"], abs=0.3 * before["se"][name])
        assert after.loc[name, "se"] == pytest.approx(before.loc[name, "se"], rel=0.15)

    def band_width(fit):
        return modelcore.item_curves(fit, "cough").eval("upper - lower").mean()

    assert band_width(aged) == pytest.approx(band_width(trial), rel=0.25)
    monkeypatch.setattr(Variable, "origin", 0.0)  # as in a fit that an earlier version stored
    from_zero = modelcore.fit(three_arms, aged.spec)
    assert from_zero.table().loc["slope", "meaning"] == "Change in severity a year, for age 0, arm Placebo"
    assert band_width(from_zero) == pytest.approx(band_width(trial), rel=0.25)


def test_an_interacting_treatment_is_reported_at_the_typical_patient(histories):
    settings = {"treatment": "treated", "covariates": ["age", "hospital"]}
    overall = modelcore.ratios(modelcore.fit(histories, **settings)).iloc[0]
    fit = modelcore.fit(histories, interactions=["age", "hospital"], **settings)
    ratios = modelcore.ratios(fit)
    assert ratios["term"][:2].tolist() == ["treated: 1 against 0, at age 65, hospital 1 in 52%", "age, in treated: 0"]
    assert ratios.iloc[0][["estimate", "lower"]].tolist() == pytest.approx([overall.estimate, overall.lower], abs=0.01)

    along = modelcore.interactions(fit).query("measure == 'Hazard ratio'")
    values, ages = fit.values, along.query("covariate == 'age'")
    by_hand = np.exp(values["shape"] * (values["rate.treated"] + values["rate.treated:age"] * (ages["value"] - 65)))
    np.testing.assert_allclose(ages["estimate"], by_hand)
    assert along.query("covariate == 'hospital'")["group"].tolist() == ["0", "1"]
    assert modelcore.interactions(modelcore.published_macro()).empty


def test_an_exported_fit_keeps_its_numbers_and_nobodys_covariates():
    data = modelcore.read(INPUTS / "small_site.csv")
    fit = modelcore.fit(data, covariates=["hy2", "age", "site"])
    exported = modelcore.import_fit(modelcore.export_fit(fit)).fit
    for table in (lambda each: modelcore.rates(each, "hy2"), modelcore.effects, modelcore.trajectories):
        original, again = (table(each).query("scale == 'points'")["estimate"] for each in (fit, exported))
        np.testing.assert_allclose(again, original, rtol=0.01)
    patterns, shares = exported.population
    assert (shares * 90).min() > 4.99 and not {*map(tuple, patterns)} & {*map(tuple, fit.patterns)}
    assert exported.group_columns == ["hy2", "site"] and exported.variables[1].bounds == (40, 90)


def test_the_outlook_refuses_a_patient_unlike_any_in_the_study(histories):
    fit = modelcore.fit(histories, treatment="treated", covariates=["age", "hospital"], per={"age": 10})
    for each in (fit, modelcore.published_macro()):
        with pytest.raises(InputError, match=r"no patient near 650.*from 40 to 90"):
            modelcore.outlook(each, {"age": 650})
        with pytest.raises(InputError, match=r"no group “3”.*Choose from 0, 1"):
            modelcore.outlook(each, {"hospital": 3})
    as_number, as_text = (modelcore.outlook(fit, {"hospital": value, "age": 90})["summary"] for value in (1, "1"))
    pd.testing.assert_frame_equal(as_number, as_text)


@pytest.mark.parametrize("name", ["format1", "format2"])
def test_stored_fits_know_their_groups(name):
    fits = [modelcore.load_fit(path.read_bytes()) for path in (ROOT / "tests" / "stored" / name).rglob("*.json")]
    events = next(fit for fit in fits if fit.spec.model == "rate-severity" and fit.variables)
    assert events.group_columns == ["treated"] and "hy2" in [column for fit in fits for column in fit.group_columns]
    with pytest.raises(InputError, match="no group “3”"):
        modelcore.outlook(events, {"treated": 3})


def test_every_arm_of_a_scenario_is_bounded():
    def scenario(size, rate_ratio):
        arms = [{"name": "P", "size": size}, {"name": "A", "size": size, "rate_ratio": rate_ratio}]
        return modelcore.what_if("rate-severity", arms=arms, base_rate=50)

    with pytest.raises(InputError, match="A patient of A would have over 200 events"):
        scenario(10_000, 100).course()
    with pytest.raises(InputError, match="One trial would have 1,500,000 events"):
        scenario(10_000, 2).course()
