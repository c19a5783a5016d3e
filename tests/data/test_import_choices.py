"""What the user can decide at import, and the account that is given of every row."""

import numpy as np
import pandas as pd
import pytest

import modelcore
from modelcore.data.mapping import Mapping
from modelcore.data.reading import read_files
from modelcore.irt.totals import HundredScale
from tests.support import layouts
from tests.support.helpers import study
from tests.support.small_files import CLEAN, ROW_EACH, SUBJECTS, problems, read

PART3 = """PATNO,EVENT_ID,INFODT,PDSTATE,NP3SPCH,NP3GAIT,NHY,NP3TOT
1,SC,02/2011,,1,0,1,1
1,BL,02/2011,,1,1,101,2
1,V04,02/2012,ON,0,0,2,0
1,V04,03/2012,OFF,2,101,3,
1,V06,02/2013,ON,1,1,3,2
2,SC,05/2011,,0,0,1,0
2,BL,08/2011,,0,2,2,2
"""
PART2 = "PATNO,EVENT_ID,INFODT,NP2SPCH\n1,BL,02/2011,3\n1,V04,02/2012,4\n1,V06,02/2013,2\n3,V04,01/2012,1\n"
LONG = """USUBJID,QSTESTCD,QSSTRESN,QSDY,ANL01FL
a,EXACT101,1,-1,Y
a,EXACT102,2,-1,Y
a,FEV1,1.8,-1,Y
a,EXACT101,3,1,Y
a,EXACT101,3,1,Y
a,EXACT102,,1,Y
b,EXACT102,0,2,
b,EXACT101,4,2,Y
"""


def account(*texts, **mapping):
    files = [(f"{index}.csv", text.encode()) for index, text in enumerate(texts)]
    rows = read_files(files, Mapping(**mapping)).changed_rows()
    return [(row.File, row.Row, row.Change) for row in rows.itertuples()]


def test_ppmi_visits_are_joined_and_off_is_preselected():
    data = read([PART2, PART3])
    assert data.about.mapping.medication == "off" and data.subject.tolist() == [0, 0, 0, 0, 1, 1, 2]
    assert data.days.tolist() == pytest.approx([-1, 0, 365, 730, -91.25, 0, 0])
    nan = np.nan
    np.testing.assert_array_equal(data.scores[:4], [[nan, 1, 0], [3, 1, 1], [4, 2, nan], [2, nan, nan]])
    np.testing.assert_array_equal(data.baseline_covariates["NHY"], [1, 2, nan])
    assert "For 1 subject without one" in " ".join(data.about.notes)
    assert read([PART3, PART2]).fingerprint() == data.fingerprint()
    assert account(PART2, PART3) == [
        ("1.csv", 2, "recoded"), ("1.csv", 4, "left out"), ("1.csv", 5, "recoded"), ("1.csv", 5, "recoded"),
        ("1.csv", 6, "left out"),
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("medication", "speech"), [("off", [1, 1, 2]), ("on", [1, 1, 0, 1]), ("prefer_off", [1, 1, 2, 1])]
)
def test_the_user_chooses_between_on_and_off(medication, speech):
    data = read(PART3, medication=medication)
    assert data.scores[data.subject == 0, 0].tolist() == speech


def test_a_state_that_never_competes_is_only_a_covariate():
    data = read("id,day,q1,q2,state\na,0,1,2,ON\na,1,2,2,OFF\nb,0,0,1,ON\n")
    assert data.covariates["state"].tolist() == ["ON", "OFF", "ON"]


def test_a_long_file_accounts_for_every_row():
    data = read(LONG)
    np.testing.assert_array_equal(data.scores, [[1, 2], [3, np.nan], [4, 0]])
    assert data.days.tolist() == [-1, 0, 1] and "1 row left out: it is no chosen item (FEV1)." in data.about.notes
    assert account(LONG) == [("0.csv", 4, "left out"), ("0.csv", 6, "merged"), ("0.csv", 7, "left out")]
    assert data.answers + sum(change.rows for change in data.about.changes) == len(LONG.splitlines()) - 1
    assert [row for _, row, _ in account(LONG, last_day=0, where={"anl01fl": ["y"]})] == [4, 6, 7, 8, 9]


def test_a_long_files_problems_come_at_once_with_their_own_rows():
    reported = problems(
        LONG.replace("102,2,", "102,7,").replace("102,0,", "102,UR,") + "b,EXACT101,2,2,Y\n,EXACT101,1,5,Y\n"
    )
    assert {(problem.row, problem.column, problem.value) for problem in reported} == {
        ("3", "QSSTRESN", "7"), ("8", "QSSTRESN", "UR"), ("10", "QSDY", "2"), ("11", "USUBJID", ""),
    }  # fmt: skip
    assert read(LONG + "b,EXACT101,2,2,Y\n", repeats="last").scores[-1].tolist() == [2, 0]


def test_nonmem_numbers_fourteen_items_beside_a_measurement():
    wide = modelcore.example(subjects=3).to_frame().head(30)
    rows = layouts.nonmem(wide.assign(id=wide["id"].factorize()[0] + 1)).select_dtypes("number").astype(float)
    rows = pd.concat([rows, rows.head(4).assign(ITEM=15, DV=1830)])
    text = "TABLE NO.  1\n" + rows.to_string(index=False, float_format="{:.4E}".format, na_rep=".")
    data = read(text, time_unit="days")
    assert data.instrument.name == "EXACT" and data.subject_ids.tolist() == ["1"]
    np.testing.assert_array_equal(data.scores, modelcore.read(wide).scores)


def test_codes_for_no_answer_are_listed_and_never_scores():
    text = "id,day,q1,q2\n" + "".join(
        f"a,{day},{day % 3},{code}\n" for day, code in enumerate([9999, -99, "UR", ".", "NA", 1, 2])
    )
    assert {problem.value for problem in problems(text)} == {"9999", "-99", "UR"}
    data = read(text, missing=["9999", "-99", "ur"])
    assert data.answers == 9 and "5 rows recoded: “-99”, “.”, “9999”, “NA”, “UR” read as no answer." in data.about.notes


def test_an_own_questionnaire_has_words_ranges_labels_and_domains():
    text = "id,week,pain,sleep\na,0,Mild,1\na,1,severe,2.5\nb,0,none,3\nb,1,Mild,1\n"
    settings = {
        "items": ["pain", "sleep"],
        "recode": {"none": 0, "mild": 1, "Severe": 3, "2.5": 2},
        "reverse": ["sleep"],
    }
    defined = {
        "pain": {"label": "Worst pain", "domain": "body"},
        "Sleep": {"lowest": 1, "highest": 5, "domain": "mind"},
    }
    data = read(text, definitions=defined, **settings)
    assert data.scores.tolist() == [[1, 5], [3, 4], [0, 3], [1, 5]]
    assert [(item.title, item.lowest, item.highest, item.domain) for item in data.items] == [
        ("pain Worst pain", 0, 3, "body"), ("sleep", 1, 5, "mind"),
    ]  # fmt: skip
    assert "not sleep" in str(problems(text, definitions={"pain": defined["pain"]}, **settings)[0])


def test_a_reverse_keyed_item_is_flagged_and_reversed_once():
    wide = study().to_frame()
    plain, turned = modelcore.read(wide), wide.assign(item9=4 - wide["item9"])
    assert plain.about.opposed == () and modelcore.read(turned).about.opposed == ("item9",)
    mended = modelcore.read(turned, reverse=["ITEM9"])
    again = modelcore.read(turned, **mended.about.mapping.model_dump())
    assert mended.fingerprint() == again.fingerprint() == plain.fingerprint() and again.about == mended.about


def test_filters_keep_a_cohort_and_a_window():
    first_row_only = CLEAN.replace("0,80,Sud", "0,,").replace("0,3,61.25,Sud", "0,3,,")
    assert read(first_row_only, where={"site": ["sud"]}).days.tolist() == [0, 2, 0, 13]
    late = read(first_row_only, first_day=1, last_day=2)
    assert late.days.tolist() == [2, 1.5] and late.covariates["weight"].tolist() == [80, 70.5]
    cohorts = "id,SAFFL\n7,Y\n007,\nZoë,Y\nnobody,Y\n"
    assert read([CLEAN, cohorts], where={"SAFFL": ["Y"]}).subject_ids.tolist() == ["7", "Zoë"]
    assert "Choose from Nord, Sud" in str(problems(CLEAN, where={"site": ["West"]})[0])


def test_a_file_of_subjects_must_match():
    data = read([CLEAN, "Subject,arm\n7,a\nZoë,b\n8,a\n"])
    assert data.baseline_covariates["arm"].isna().tolist() == [False, True, False]
    assert {"1 row left out: no other file has this subject.", "1.csv lacks 1 subject: 007."} <= set(data.about.notes)
    assert "No subject of 0.csv is in 1.csv" in str(problems([CLEAN, "id,arm\nx,a\ny,b\n"])[0])
    assert problems([CLEAN, "id,arm\n7,a\n7,b\n"])[0].row == "3 of 1.csv"


def test_the_same_file_twice_is_the_same_study():
    assert read([CLEAN, CLEAN]).fingerprint() == read(CLEAN).fingerprint()
    assert read([ROW_EACH, ROW_EACH]).summary == read(ROW_EACH).summary


def test_filtering_events_keeps_their_subjects_at_risk():
    events = "USUBJID,ASTDY,AEDECOD\na,11,COPD\na,51,Rash\nc,91,Rash\n"
    for data in (read([events, SUBJECTS], where={"AEDECOD": ["copd"]}), read(ROW_EACH, where={"severe": ["1"]})):
        assert len(data.events) == 1 and data.spans["stop"].tolist() == [100, 80, 90]
    assert read([events, SUBJECTS], where={"age": ["60", "70"]}).subject_ids.tolist() == ["a", "b"]
    window = read(ROW_EACH, first_day=20, last_day=85)
    assert window.events["day"].tolist() == [50]
    assert window.spans.iloc[:, 1:].to_numpy().tolist() == [[20, 85], [20, 80], [20, 85]]


def test_events_take_covariates_from_a_file_of_their_own():
    data = read([ROW_EACH, "id,arm\na,x\nb,y\nc,x\n"])
    assert data.summary == read(ROW_EACH).summary and data.covariates["arm"].tolist() == ["x", "y", "x"]


@pytest.fixture(scope="module")
def exact():
    return modelcore.example(subjects=8).to_frame().query("day < 30")


def made_up(raw):
    """Not EXACT's table."""
    return np.round(100 * np.sqrt(raw / 51))


def test_the_0_100_table_is_loaded_and_used_for_observed_and_simulated_totals(exact):
    table = pd.DataFrame({"Total": made_up(np.arange(52)), "Raw score": range(52)})
    data = modelcore.read(exact, table)
    tables = modelcore.predictive_checks(modelcore.fit(data, items_from="EXACT", met="none"), data, replicates=20)
    assert set(tables["logit_totals"]["scale"]) == set(tables["exacerbations"]["scale"]) == {"EXACT 0-100 scale"}
    for name in ("observed", "upper"):
        np.testing.assert_allclose(tables["logit_totals"][name], made_up(tables["totals"][name]))
    assert HundredScale.of(data.items[:11], data).name == "approximate 0-100 scale"
    with pytest.raises(modelcore.InputError, match="falls from raw 0"):
        modelcore.read(exact, table.assign(Total=100 - table["Total"]))


def test_the_0_100_table_is_read_off_a_file_that_has_both_totals(exact):
    raw = exact.filter(like="item").sum(axis=1, skipna=False).astype(float)
    rows = layouts.cdisc(exact)
    totals = rows.drop_duplicates(["USUBJID", "QSDY"])
    both = [
        totals.assign(QSTESTCD=code, QSSTRESN=values.to_numpy())
        for code, values in (("EXACT118", raw), ("EXACT122", made_up(raw)))
    ]
    data = modelcore.read(pd.concat([rows, *both]))
    scale = HundredScale.of(data.items, data)
    assert len(data.items) == 14 and scale.name == "partly interpolated 0-100 scale"
    np.testing.assert_allclose(scale(raw), made_up(raw))
    assert (np.diff(scale.totals) >= 0).all()


def test_the_data_report_agrees_with_plain_counts():
    text = "id,day,q1,q2,arm\na,0,0,1,x\na,1,2,,x\na,4,2,2,x\nb,0,0,0,y\nb,1,1,0,y\n"
    tables = modelcore.data_report(read(text))
    assert tables["items"].iloc[:, 1:].to_numpy().tolist() == [
        [5, 0, 1, 0.4, 0.4],
        [4, pytest.approx(0.2), 0.75, 0.5, 0.25],
    ]
    assert tables["totals"][["day", "mean"]].to_numpy().tolist() == [[0, 0.5], [1, 1], [4, 4]]
    shares = {measure: rows["share"].tolist() for measure, rows in tables["missing"].groupby("measure")}
    assert shares["Days without an entry"] == pytest.approx([0, 0, 2 / 3])
    assert shares["Items left unanswered"] == [0, 0.25, 0]
    assert shares["Still in the study"] == [1] * 26 + [0.5] * 75
    assert {"arm: x", "arm: y"} <= set(modelcore.data_report(read(text), "arm")["baseline"])
    rates = modelcore.data_report(read(ROW_EACH))["rates"].iloc[0]
    assert (rates["events"], rates["Grade 1"], rates["events_a_year"]) == (3, 1, pytest.approx(3 / 270 * 365))
