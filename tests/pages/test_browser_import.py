"""Importing in the browser."""

import io
import os
import re
from pathlib import Path

import pandas as pd
import pytest
from playwright.sync_api import expect

import modelcore
from tests.support import layouts
from tests.support.small_files import small_diary

real_data = pytest.mark.skipif("SYMPTRACE_REAL_DATA" not in os.environ, reason="needs the folder of public studies")


def test_a_workbook_gains_a_file_and_a_filter_and_its_settings_are_reused(user, tmp_path):
    wide = small_diary().assign(arm=lambda frame: frame["id"].mod(2).map({0: "<b>A</b>", 1: "=B"}))
    with pd.ExcelWriter(tmp_path / "qs.xlsx", engine="xlsxwriter") as book:
        for sheet in ("Pilot", "QS"):
            layouts.cdisc(wide).to_excel(book, sheet_name=sheet, index=False)
    wide[["id", "arm"]].drop_duplicates().to_parquet(tmp_path / "arms.parquet")
    user.upload(tmp_path / "qs.xlsx")
    user.sees("More than one sheet holds a table")
    user.choose("Sheets", "QS")
    user.sees("Ready: 24 subjects, 4 items")
    user.add_files(tmp_path / "arms.parquet")
    user.page.get_by_role("tab", name="arms.parquet").click()
    user.page.get_by_text("Keep only some rows").click()
    user.choose("Keep only rows with", "arm = <b>A</b>")
    user.sees("Ready: 12 subjects")
    user.page.get_by_label("To day").fill("9")
    user.sees("days 0 to 9")
    user.page.reload()
    user.sees(re.compile("Ready: 12 subjects.*days 0 to 9"))
    user.press("Import")
    assert user.figure("totals", "Total score") and user.figure("frequencies", "1 Congested chest")
    changed = pd.read_csv(io.BytesIO(user.download(user.page.get_by_text("Download the changed rows"))))
    kept = modelcore.read(wide.query("arm != '=B' and day <= 9")).answers
    assert (changed["File"] != "arms.parquet").sum() == len(layouts.cdisc(wide)) - kept
    assert set(changed["arm"].dropna()) == {"'=B"}

    user.upload([tmp_path / "qs.xlsx", tmp_path / "arms.parquet"])
    user.choose("Reuse the settings of", "qs, arms")
    user.sees(re.compile("Ready: 12 subjects.*days 0 to 9"))
    user.press("Discard")
    user.open("Library")
    user.sees("Latest jobs")
    expect(user.page.locator(".row-upload", has=user.page.locator("input[value^='qs']"))).to_have_count(0)


@real_data
def test_two_scales_of_a_real_study_become_an_own_questionnaire(user):
    user.upload(Path(os.environ["SYMPTRACE_REAL_DATA"], "woodworth_ahi_cesd_long.csv"))
    user.choose("Two rows at one time", "Keep the first row")
    user.sees("Ready: 295 subjects, 24 items")
    user.page.get_by_text("Scores, labels and domains").click()
    for column, text, shown in (("label", "Successful", "Successful"), ("domain", "happiness", "happiness")):
        user.page.locator(f"#import-definitions [row-id=ahi01] [col-id={column}]").click()
        user.page.keyboard.type(text)
        user.page.keyboard.press("Enter")
        expect(user.page.locator(f"[row-id={'ahi02' if column == 'domain' else 'ahi01'}]")).to_contain_text(shown)
    user.press("Add cesd01 to cesd20")
    user.sees("Some items have a domain, but not cesd01")
    user.page.locator("#import-definitions .ag-body-viewport").evaluate("grid => grid.scrollTop = 24 * 34")
    user.page.locator("[row-id=cesd02] [col-id=domain]").click()
    user.page.keyboard.type("depression")
    user.page.keyboard.press("Enter")
    user.press("Reverse cesd04, cesd08, cesd12, cesd16")
    user.sees("cesd16 reversed")
    user.press("Import")
    assert user.figure("totals", "depression") and user.figure("frequencies", "ahi01 Successful")
    user.open("Fit a model")
    user.fit()
    user.sees("corr[happiness.intercept,depression.intercept]")


@real_data
def test_a_real_trial_of_one_item_opens(user):
    user.upload(Path(os.environ["SYMPTRACE_REAL_DATA"], "mixor_schizophrenia.csv"))
    user.sees("Ready: 437 subjects")
    user.press("Import")
    assert user.figure("frequencies", "imps79o")


def test_bad_files_and_empty_pages_say_what_to_do(user, tmp_path):
    (tmp_path / "paper.pdf").write_bytes(b"%PDF-1.7\n\xe2\xe3\xcf\xd3\x00")
    user.upload(tmp_path / "paper.pdf")
    user.sees("This is not a table")
    expect(user.page.get_by_role("button", name="Import", exact=True)).to_be_disabled()
    user.open("Library")
    expect(user.page.get_by_role("heading", name="Library")).to_be_visible()
    expect(user.page.locator("input[value='paper.pdf']")).to_have_count(0)
    for path, words in (
        ("/checks?fit=gone", "a fit|no fit"),
        ("/fit", "a dataset|no dataset"),
        ("/nowhere", "No such page"),
    ):
        user.page.goto(user.url + path)
        user.sees(re.compile(words))
