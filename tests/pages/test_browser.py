"""The app as a user meets it. Every test fails on a console error or an outside request."""

import io
import os
import re
from pathlib import Path

import pandas as pd
import pytest
from playwright.sync_api import expect

import modelcore
from tests.support.helpers import study
from tests.support.small_files import read

MARKUP = "<b>x</b>"


def downloaded(user, view):
    return pd.read_csv(io.BytesIO(user.save(view, "Table as CSV")), index_col=0)


def walk_every_view(user, item):
    user.open("Course and effects")
    assert user.figure("course", "Total score")
    user.open("Item curves")
    assert user.figure("curves", "Chance of each score")
    user.choose("Item", item)
    for kind, label in (("A score or more", "this score or more"), ("Expected score", "Expected score")):
        user.view("curves").get_by_text(kind, exact=True).first.click()
        user.figure("curves", label)
        assert {"fill" in trace for trace in user.figure("curves", item)} == {True, False}
    user.open("Information")
    user.figure("ranking", item)
    user.page.get_by_role("slider").press("ArrowRight")
    user.sees("At percentile 51")
    user.open("Predictive checks")
    for kind, label in (
        ("Scores", "Score 1"),
        ("By item", item),
        ("Transitions", "1 → 1"),
        ("Total score", "97.5th"),
        ("Day-to-day spread", "Within-subject"),
    ):
        user.view("vpc").get_by_text(kind, exact=True).first.click()
        assert {"fill" in trace for trace in user.figure("vpc", label)} == {True, False}
    user.open("Residuals")
    assert user.figure("residuals", item)[0]["type"] == "heatmap"
    user.open("Exacerbations")
    user.figure("exacerbations", "approximate 0-100 scale")
    user.figure("exacerbations-by-baseline", "Baseline 0 to")
    user.open("Random effects")
    user.sees("Shrinkage:")
    user.figure("against-covariate", "Log MET")


def test_from_a_troublesome_upload_to_every_view(user, tmp_path):
    frame = study(subjects=30, days=45).to_frame().rename(columns={"id": "who", "item9": MARKUP})
    frame = frame.assign(who=frame["who"].replace("SIM-0001", "=1+1"), item2=frame["item2"].mask(frame.index == 3, -99))
    pd.concat([frame, frame.tail(1).assign(item8=(frame["item8"].iloc[-1] + 1) % 4)]).to_csv(
        tmp_path / "my diary.csv", index=False, sep=";"
    )
    user.upload(tmp_path / "my diary.csv")
    user.sees("No column was recognised as the subject")
    user.choose("Subject", "who")
    user.sees("Row 5, column “item2”: “-99” is outside")
    user.press("Treat -99 as no answer")
    user.sees("has different answers")
    user.choose("Two rows at one time", "Keep the first row")
    user.settle()
    user.choose("Items (3)", MARKUP)
    user.sees("Ready: 30 subjects, 4 items")
    user.import_and_go_on()
    user.fit()

    expected = modelcore.fit(
        modelcore.read(frame, subject="who", missing=["-99"], items=["item2", "item8", "item11", MARKUP])
    )
    user.sees(f"{expected.ofv:,.1f}")
    assert downloaded(user, "population")["Estimate"].to_dict() == pytest.approx(
        expected.table()["estimate"].head(5).to_dict()
    )
    user.page.get_by_text("Thresholds c = a × b").click()
    user.sees("c[item2,1]")
    walk_every_view(user, MARKUP)
    assert "'=1+1" in downloaded(user, "subjects").index
    user.view("subjects").get_by_text("Numbers").click()
    expect(user.view("subjects").get_by_text("=1+1", exact=True)).to_be_visible()

    user.open("Predictive checks")
    user.choose("Stratified by", "sex")
    user.choose("Against", "age")
    user.figure("vpc", "sex: male")
    assert min(min(trace["x"]) for trace in user.figure("vpc", re.compile(r"age(?!s)"))) > 40

    user.open("Fit a model")
    user.fit("Fit the paper's six variants", lands="compare")
    expect(user.page.locator(".comparison tbody tr")).to_have_count(6)
    user.sees("p < 0.001, 1 df")
    user.open("Exacerbations")
    user.figure("exacerbations", "No Markov elements")

    user.open("Library")
    name = user.page.get_by_label("Name of this dataset").first
    name.fill("Renamed")
    with user.page.expect_response(lambda response: "Renamed" in (response.request.post_data or "")):
        name.press("Enter")
    user.page.reload()
    expect(name).to_have_value("Renamed")
    user.page.locator(".row-dataset").first.get_by_text("Delete").click()
    user.sees("with its 6 fits")
    user.page.get_by_role("dialog").get_by_text("Delete", exact=True).click()
    expect(user.page.locator(".row-fit")).to_have_count(0)


def test_a_fit_of_the_example_shows_progress_survives_a_reload_and_can_be_cancelled(user):
    user.page.goto(user.url)
    user.press("Open the example study")
    user.sees("Simulated data")
    user.open("Data report")
    template = user.download(user.page.get_by_text("Download as a template"))
    assert read(template).fingerprint() == modelcore.example().fingerprint()
    user.open("Fit a model")

    user.press("Fit the paper's six variants")
    user.sees(re.compile(r"Iteration \d+, OFV 4\d\d,\d"))
    user.page.reload()
    last = user.page.locator(".job", has_text="Box-Cox")
    last.get_by_text("Cancel", exact=True).click()
    expect(last).to_contain_text("Cancelled")
    while (cancel := user.page.locator(".job").get_by_text("Cancel", exact=True)).count():
        cancel.last.dispatch_event("click")
        user.page.wait_for_timeout(500)


def test_a_trial_from_the_form_to_its_effect(user):
    user.page.goto(user.url)
    user.press("Open the example trial")
    user.choose("Day-to-day memory", "Constant MET")
    user.choose("Randomised arm", "arm")
    user.page.get_by_label("Gradual onset").check()
    user.page.get_by_text("Expert settings").click()
    user.press("Chest symptoms")
    user.choose("Take item parameters from", "The published EXACT model")
    user.choose("Fix parameters", "slope")
    user.sees("slope has no value yet")
    user.page.get_by_role("textbox", name="slope", exact=True).fill("0")
    user.fit()
    table = downloaded(user, "population")
    assert {"arm:shift", "onset", "intercept"} <= set(table.index) and table.loc["slope", "Meaning"].startswith("Fixed")

    user.open("Course and effects")
    user.figure("course", "active, observed")
    user.sees("arm: active against placebo")
    user.open("Fit a model")
    user.page.get_by_text("Start from this").first.click()
    user.sees("Starting from the settings and estimates")
    expect(user.page.get_by_role("textbox", name="slope", exact=True)).to_have_value("0")
    user.choose("The treatment", "Does both")
    user.fit()
    user.open("Compare fits")
    user.sees(re.compile(r"p = 0\.\d+, 1 df"))


def test_parkinson_visits_by_both_methods(user, tmp_path):
    modelcore.example("longitudinal-irt", subjects=120).to_frame().to_csv(tmp_path / "visits.csv", index=False)
    user.upload(tmp_path / "visits.csv")
    user.sees("Ready: 120 subjects, 46 items")
    user.import_and_go_on()
    user.fit("Fit the paper's variants", lands="compare")
    user.sees("part2 alone, with hy2 + part3 alone, with hy2")
    user.open("Baseline table")
    user.sees("Total of part3")
    user.open("Course and effects")
    user.figure("course", "Years since baseline")
    user.sees("part2 minus part3")
    user.open("Information")
    user.view("information").get_by_text("part3", exact=True).click()
    user.figure("ranking", "3.10 Walking pattern")
    user.open("Predictive checks")
    for kind, label in (
        ("Mirror", "Observed share"),
        ("Proportions", "Equal"),
        ("Transitions", "hy2: 1"),
        ("Total score", "part3, hy2: 1"),
    ):
        user.view("vpc").get_by_text(kind, exact=True).first.click()
        user.figure("vpc", label)
    user.open("Residuals")
    assert len(user.figure("residuals", "2.1 Speaking")[0]["z"]) == 46
    user.open("Random effects")
    user.figure("correlations", "Part3 slope")

    user.open("Fit a model")
    user.choose("Domains", "My own domains")
    expect(user.page.get_by_label("Name of domain 1")).to_have_value("tremor")
    user.choose("Method", "Bayesian, by MCMC (minutes)")
    for label in ("Warm-up draws", "Draws a chain"):
        user.page.get_by_label(label).fill("40")
    user.page.wait_for_timeout(600)
    user.fit()
    assert "tremor.hy2" in downloaded(user, "population").index
    user.sees("DIC")
    user.open("MCMC chains")
    user.figure("traces", "Chain 2")
    with user.page.expect_download() as download:
        user.press("Download all draws")
    assert len(pd.read_csv(download.value.path())) == 80
    user.open("Item curves")
    user.figure("curves", "Rest tremor")


def walk_the_event_views(user):
    user.open("Baseline table")
    user.sees("All events (rate a year)")
    user.open("Rate and severity")
    user.figure("ratios", "Hazard ratio")
    user.view("conventional").scroll_into_view_if_needed()
    user.sees("Hazard ratio, first event (Cox)")
    user.open("Patients' rates")
    user.figure("individuals", "Events in the first year")
    user.open("Event checks")
    for view, label in (
        ("cumulative", "At risk"),
        ("first-event", "Had an event"),
        ("event-counts", "Share of subjects"),
    ):
        assert {"fill" in trace for trace in user.figure(view, label)} == {True, False}


def test_exacerbations_from_the_example_to_an_outlook(user):
    user.page.goto(user.url)
    user.press("Open the exacerbation trial")
    user.choose("Covariates", "age")
    user.choose("Covariates", "hospital")
    user.page.get_by_label("Effect of age per").fill("10")
    user.page.wait_for_timeout(600)
    user.fit("Compare hazards and random effects", lands="compare")
    expect(user.page.locator(".comparison tbody tr")).to_have_count(20)
    walk_the_event_views(user)
    user.open("Rate and severity")
    user.figure("ratios", "age, per 10")
    assert "Death as a severe event" in set(downloaded(user, "sensitivity")["Scenario"])
    user.open("Patient's outlook")
    user.sees("not medical advice")
    before = downloaded(user, "outlook")["Expected"].iloc[0]
    user.page.get_by_label("Events in that period").fill("6")
    user.sees("after 6 events")
    assert downloaded(user, "outlook")["Expected"].iloc[0] > 2 * before
    user.choose("Or pick a patient", "SIM-0002")
    expect(user.page.get_by_role("textbox", name="treated", exact=True)).to_have_value("1")


@pytest.mark.skipif("SYMPTRACE_REAL_DATA" not in os.environ, reason="needs the folder of public studies")
@pytest.mark.parametrize(
    ("files", "setting", "ready"),
    [
        (["survival_rhDNase.csv"], ("Time is in", "days"), "Ready: 645 subjects, 361 events"),
        (
            ["cdiscpilot_adae.csv", "cdiscpilot_adsl.csv"],
            ("Rows that cannot be used", "Leave them out"),
            "Ready: 253 subjects",
        ),
    ],
)
def test_real_events_as_they_are(user, files, setting, ready):
    user.upload([Path(os.environ["SYMPTRACE_REAL_DATA"], name) for name in files])
    user.sees("This cannot be imported yet")
    user.choose(*setting)
    user.sees(ready)
    user.import_and_go_on()
    user.fit()
    user.sees("The maximum was reached")
    user.open("Event checks")
    assert user.figure("cumulative", "At risk")


@pytest.mark.skipif("SYMPTRACE_REAL_DATA" not in os.environ, reason="needs the folder of public studies")
def test_a_real_diary_as_it_is(user):
    user.upload(Path(os.environ["SYMPTRACE_REAL_DATA"]) / "fried2022_clean_ema.csv")
    user.sees("has different answers")
    user.choose("Two rows at one time", "Keep the first row")
    user.sees("Ready: 79 subjects, 18 items")
    user.import_and_go_on()
    user.fit()
    user.sees("The maximum was reached")
    user.open("Predictive checks")
    assert user.figure("vpc", "Score 1")
