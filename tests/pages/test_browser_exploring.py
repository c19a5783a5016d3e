"""The clinicians' pages and the what-if page, and every page's accessibility."""

import io
import json
import re

import pandas as pd
import pytest
from playwright.sync_api import expect

import modelcore
from tests.support.helpers import INPUTS, study
from tests.support.running import Visitor, until


def test_the_sickest_tenth_is_two_clicks_away_and_a_short_form_reaches_a_trial(user):
    user.page.goto(user.url)
    user.page.get_by_text("Explore the EXACT questions").click()
    user.sees(
        "Among typical patients, “Breathless, personal care” tells patients apart best, then “Breathless, indoors”"
    )
    user.press("Sickest tenth")
    user.sees("Among the sickest tenth, “Breathless, personal care”")
    user.view("answers").locator(".barlayer .point").nth(2).click(force=True)
    user.figure("item", "5 Chest discomfort")
    assert b"<svg" in user.save("answers", "Figure as SVG") and user.save("answers", "Figure as PNG").startswith(
        b"\x89PNG"
    )
    assert len(pd.read_excel(io.BytesIO(user.save("answers", "Table as Excel")), engine="calamine")) == 14

    user.open("Short forms")
    user.sees("5 of 14")
    user.page.get_by_label("14 Scared or worried").check()
    user.sees("6 of 14")
    user.page.get_by_text("Use in a trial").click()
    expect(user.page.locator(".many-pills .mantine-Pill-root")).to_have_count(6)
    user.figure("trial-exacerbations", "approximate 0-100 scale")
    user.page.get_by_label("Duration in days").fill("400")
    user.sees("go beyond the 365")


def test_a_patient_is_scored_by_keyboard(user):
    user.visit("/score?fit=EXACT")
    user.page.keyboard.press("Tab")
    user.page.keyboard.press("Enter")  # the link that skips the menu
    for presses in (1, 1, 1, 1, 1, 1, 1, 1, 4):
        user.page.keyboard.press("Tab")
        for _ in range(presses):
            user.page.keyboard.press("ArrowRight")
    answers = {f"item{number}": 3 * (number == 9) for number in range(1, 10)}
    user.sees(
        f"about {modelcore.score(modelcore.published_exact(), answers)['severity']['percentile'][0]:.0f}% of the "
        "patients"
    )
    user.view("severity").get_by_role("button", name="Download:").press("Enter")
    expect(user.page.get_by_role("menuitem", name="Table as CSV")).to_be_visible()
    expect(user.view("surprises")).to_contain_text("9 Breathless, personal care")


def test_scenarios_run_and_are_saved_duplicated_overlaid_and_exported(user):
    user.visit("/what-if?fit=MACRO")
    user.page.get_by_text("Trials and analysis").click()
    user.page.get_by_label("Trials", exact=True).fill("10")
    user.page.get_by_label("Name", exact=True).fill("<b>Base</b>")
    user.page.wait_for_timeout(700)
    user.press("Save")
    user.page.wait_for_url("**scenario=*")
    user.settle()
    user.press("Duplicate")
    expect(user.page.get_by_label("Name", exact=True)).to_have_value("<b>Base</b> (copy)")
    user.page.get_by_role("slider", name="Rate ratio").press("ArrowLeft")
    expect(user.page.get_by_role("textbox", name="Rate ratio").first).to_have_value("0.69")
    user.choose("Overlay", "<b>Base</b>")
    user.figure("expected", "<b>Base</b>: Active")
    user.press("Run the trials")
    user.sees("From 10 trials")
    user.figure("power", "<b>Base</b>")
    files = []
    for choice in ("The scenario, for the command", "One simulated trial, wide"):
        user.press("Download")
        files.append(user.download(user.page.get_by_role("menuitem", name=choice)))
    case = modelcore.what_if(json.loads(files[0]))
    assert (case.scenario.arms[1].rate_ratio, len(pd.read_csv(io.BytesIO(files[1])))) == (
        0.69,
        len(case.trial().to_frame()),
    )
    shown = pd.read_csv(io.BytesIO(user.save("accuracy", "Table as CSV")))
    assert shown["Bias"][:4].tolist() == pytest.approx(case.power()["summary"]["bias"].tolist())


def test_a_studys_patients_report_and_export(user, browser, site, tmp_path):
    rows = study(subjects=14, days=30).to_frame()
    rows.assign(id=rows["id"].str.replace("SIM", "<i>zqx</i>")).to_csv(tmp_path / "mine.csv", index=False)
    user.upload(tmp_path / "mine.csv")
    user.import_and_go_on()
    user.fit()
    user.open("Item explorer")
    user.sees("Dots are the observed shares")
    user.open("Patients")
    assert user.figure("patient-answers", "item9")[0]["type"] == "heatmap"
    cell = user.view("patients").locator("[row-index='3'] [col-id='0']")
    cell.click()
    expect(user.page.get_by_role("textbox", name="Patient", exact=True)).to_have_value(cell.inner_text())
    user.open("Short forms")
    user.page.get_by_label("item2").uncheck()
    user.sees("3 of 4")
    user.page.get_by_text("Use in a fit").click()
    expect(user.page.locator(".folded .mantine-Pill-root")).to_have_text(["item8", "item9", "item11"])
    user.page.go_back()

    user.open("Report and export")
    user.sees("symptrace fit mine.csv --spec")
    (tmp_path / "report.html").write_bytes(user.download(user.page.get_by_role("button", name="Download the report")))
    user.page.get_by_label("Include the patients' rows").check()
    (tmp_path / "fit.json").write_bytes(user.download(user.page.get_by_role("button", name="Download the fit")))
    user.upload(tmp_path / "fit.json")
    user.sees(re.compile("Data of MET linear in time"))
    user.open("Patients")
    user.figure("patient-course", "Projected")

    reader = Visitor(browser, site, offline=True)
    reader.page.goto((tmp_path / "report.html").as_uri())
    expect(reader.page.locator(".js-plotly-plot")).to_have_count(7)
    assert reader.faults == [reader.page.url] and "zqx" not in reader.page.content()


@pytest.mark.parametrize(
    ("scheme", "paths"),
    [
        ("light", ["/", "/items?fit=EXACT", "/what-if?fit=MACRO"]),
        ("dark", ["/score?fit=EXACT", "/estimates?fit=MACRO"]),
    ],
)
def test_axe_finds_nothing_serious_on_the_pages_without_data(browser, site, scheme, paths):
    """benchmarks/accessibility.py goes through every page of every model."""
    user = Visitor(browser, site, color_scheme=scheme)
    for path in paths:
        user.visit(path)
        assert user.barriers() == [], path
    user.page.context.close()


def test_an_unrecognised_control_is_asked_for_and_figures_follow_the_systems_theme(user, tmp_path):
    rows = pd.read_csv(INPUTS / "three_arms.csv").replace({"arm": {"High": "A", "Low": "B", "Placebo": "C"}})
    rows.to_csv(tmp_path / "coded.csv", index=False)
    user.upload(tmp_path / "coded.csv")
    user.import_and_go_on()
    user.choose("Randomised arm", "arm")
    user.sees("No group of arm is named like a control")
    user.choose("Control group of arm", "C")
    user.fit()
    user.open("Course and effects")
    user.sees("Placebo response (arm: C)")

    user.figure("course", "C, model")
    paper = user.view("course").locator(".main-svg").first
    light = paper.evaluate("svg => svg.style.background")
    user.page.emulate_media(color_scheme="dark")
    until(lambda: paper.evaluate("svg => svg.style.background") != light, 20)


def test_a_fit_without_checks_gives_its_report_at_every_press(user):
    user.visit("/export?fit=MACRO")
    for _ in range(2):
        assert b"joint frailty model" in user.download(user.page.get_by_role("button", name="Download the report"))
