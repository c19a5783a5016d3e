"""Files as people save them, and files that must be refused."""

import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import modelcore
from modelcore import InputError
from modelcore.data.reading import read_stored
from tests.support.small_files import CLEAN, problems, read

EXACT_HEADER = "id,day," + ",".join(f"item{number}" for number in range(1, 15))
seeded = settings(derandomize=True, max_examples=60, deadline=None, database=None)


def with_times(*times, name="date"):
    return f"id,{name},q1,q2\n" + "".join(f'a,"{time}",{index % 2},1\n' for index, time in enumerate(times))


def test_a_clean_file():
    data = read(CLEAN)
    assert data.subject_ids.tolist() == ["7", "007", "Zoë"]
    assert data.days.tolist() == [0, 2, 0, 13, 0, 1.5]
    np.testing.assert_array_equal(data.scores, [[3, 2], [1, 0], [1, 1], [0, 3], [0, 1], [2, np.nan]])
    assert data.covariates["weight"].tolist() == [80, 80, 61.25, 61.25, 70.5, 70.5]


SAVED_AS = {
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ",").encode(),
    "tabs in UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "Windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "title": ("Diary export\nSaved, 2 January\n\n" + CLEAN).encode(),
    "padded title": ("Diary export,,,,,\n,,,,,\n" + CLEAN).encode(),
    "spaces and empty rows": CLEAN.replace(",", " , ").replace("\n", "\n\n").encode(),
    "trailing separators": CLEAN.replace("\n", ",\n").encode(),
    "footnote": (CLEAN + "\nExported by the clinic\n").encode(),
    "repeated header": CLEAN.replace("7,0,3", "id,day,q1,q2,weight,site\n7,0,3").encode(),
    "a row of totals": (CLEAN + "Total,,7,7,,\n").encode(),
    "NA": CLEAN.replace(",,", ",NA,").encode(),
    "scores with decimals": CLEAN.replace(",3,", ",3.0,").encode(),
    "a copied row": (CLEAN + "7,2,1,0,80,Sud\n").encode(),
    "covariates on the first row": CLEAN.replace("0,80,Sud", "0,,").encode(),
    "another spelling of a group": CLEAN.replace("0,80,Sud", "0,80,SUD").encode(),
}


@pytest.mark.parametrize("name", SAVED_AS)
def test_reads_like_the_clean_file(name):
    pd.testing.assert_frame_equal(read(SAVED_AS[name]).to_frame(), read(CLEAN).to_frame())


@seeded
@given(st.data())
def test_any_table_survives_being_saved(draw):
    ids = draw.draw(
        st.lists(st.text('abé0,;" =<', min_size=1).map(lambda text: f"s{text}x"), min_size=1, max_size=4, unique=True)
    )
    rows = [(name, day / 4, *draw.draw(st.tuples(*[st.integers(0, 3)] * 3))) for name in ids for day in range(3)]
    frame = pd.DataFrame(draw.draw(st.permutations(rows)), columns=["ID", "Day", "Q1", "Q2", "Q3"])
    separator, decimal = draw.draw(st.sampled_from([(",", "."), (";", ","), ("\t", ","), ("\t", ".")]))
    text = frame.to_csv(
        index=False, sep=separator, decimal=decimal, lineterminator=draw.draw(st.sampled_from(["\n", "\r\n"]))
    )
    data = read(text.encode(draw.draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))))
    assert sorted(map(tuple, data.to_frame().to_numpy())) == sorted(rows)


@seeded
@given(st.integers(0, len(CLEAN)), st.binary(max_size=6), st.integers(0, 20))
def test_damage_gives_a_dataset_or_a_message(place, junk, cut):
    try:
        assert read(CLEAN.encode()[:place] + junk + CLEAN.encode()[place + cut :]).answers > 0
    except InputError as error:
        assert all(problem.cause and problem.remedy for problem in error.problems)


@pytest.mark.parametrize(
    ("times", "mapping", "days"),
    [
        (("2024-02-28", "2024-03-01"), {}, [0, 2]),
        (("13/02/2024", "01/03/2024"), {}, [0, 17]),
        (("02/13/2024", "03/01/2024"), {}, [0, 17]),
        (("01/02/2024", "01/03/2024"), {"day_first": True}, [0, 29]),
        (("01/02/2024", "01/03/2024"), {"day_first": False}, [0, 1]),
        (("28FEB2024", "01MAR2024"), {}, [0, 2]),
        (("2020-03-28 12:00 CET", "2020-03-29 13:00 CEST"), {}, [0.5, 1.5]),
        (("2024-01-01T18:00:00+02:00", "2024-01-02T04:00:00Z"), {}, [0.75, 1.25]),
        (("45000", "45003"), {"time_unit": "days", "baseline": "first_answer"}, [0, 3]),
    ],
)
def test_dates(times, mapping, days):
    assert read(with_times(*times), **mapping).days.tolist() == days


def test_units_come_from_the_name():
    assert read(with_times(0, 2, name="Week")).days.tolist() == [0, 14]
    assert read(with_times(-1, 1, 2, name="QSDY")).days.tolist() == [-1, 0, 1]


@pytest.mark.parametrize(
    ("content", "setting"),
    [
        (with_times("01/02/2024", "01/03/2024"), "day_first"),
        (with_times("13/02/2024", "02/14/2024"), "day_first"),
        (with_times(0, 1, name="time"), "time_unit"),
        (with_times(45000, 45003, name="day"), "baseline"),
        (with_times(0, "1,250", name="day"), "decimal"),
        (with_times(0, 0, name="day"), "repeats"),
        (CLEAN.replace("id,", "who,"), "subject"),
    ],
)
def test_what_is_ambiguous_is_asked(content, setting):
    assert {problem.setting for problem in problems(content)} == {setting}


def test_rules_for_repeated_times():
    content = with_times(0, 0, 1, name="day")
    assert "rows 2, 3" in str(problems(content)[0])
    kept = [read(content, repeats=rule).scores[:, 0].tolist() for rule in ("first", "last", "drop")]
    assert kept == [[0, 0], [1, 0], [0]]


def test_every_problem_names_row_column_and_remedy():
    content = CLEAN.replace("1.5,2", "soon,2.5").replace("13,0,3", "13,-99,UR").replace("7,2,1,0", "7,2,1,9")
    reported = problems("A title\n" + content)
    assert {(problem.row, problem.column, problem.value) for problem in reported} == {
        ("4", "day", "soon"), ("4", "q1", "2.5"), ("6", "q1", "-99"), ("6", "q2", "UR"), ("8", "q2", "9"),
    }  # fmt: skip
    assert (
        str(reported[1])
        == "Row 4, column “q1”: “2.5” is not a whole-number score. Correct it, recode it, or declare it no answer."
    )


def test_declared_codes_are_never_scores():
    content = CLEAN.replace("13,0,3", "13,0,-99").replace("7,2,1,0,80", "7,2,80,0,80").replace("61.25", "-99")
    content += "8,0,1,1,90,Sud\n"
    data = read(content, missing=["-99", "80"])
    assert data.answers == 11 and np.nanmax(data.scores) == 3
    np.testing.assert_array_equal(data.covariates["weight"], [80, 80, 90, np.nan, np.nan, 70.5, 70.5])


def test_exact_is_recognised_and_its_ranges_hold():
    rows = "\na,0," + ",".join("0" * 14) + "\na,1," + ",".join("50000000000000")
    assert {problem.setting for problem in problems(EXACT_HEADER + rows)} == {"missing"}
    rows = "\na,0," + ",".join("1" * 14) + "\na,1," + ",".join("55455554544554")
    assert {problem.setting for problem in problems(EXACT_HEADER + rows)} == {"score_shift"}
    assert read(EXACT_HEADER + rows, score_shift=-1).items[8].title == "9 Breathless, personal care"
    assert read(EXACT_HEADER + rows, instrument="other").items[8].title == "item9"
    assert [item.number for item in read("id,day,exact110,EXACT101,EXACT118\na,0,1,2,30").items] == ["1", "10"]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "empty"),
        (b"%PDF-1.7\n1 0 obj", "not a table"),
        (b"PK\x03\x04\x14\x00\x06\x00\x08\x00\x00\x00!\x00", "cannot be read"),
        (b"just some words\nand more", "No rows"),
        (b"id,day,q1\n", "no rows"),
        (b"1,0,1,2\n1,1,2,2\n", "not column names"),
        (b"id,day,q1,Q1\na,0,1,2\n", "Two columns"),
        (CLEAN.replace("13,0,3,", "13,0,").encode(), "Row 5: The row has 5 cells"),
        (b"id,day,q1,q2\n" + b"".join(b"a,%d,%d,1\n" % (n, n) for n in range(40)), "15 scores at most"),
    ],
)
def test_unusable_files_are_refused(content, words):
    assert words in str(problems(content)[0])


def test_several_files_are_stacked(tmp_path):
    header, *rows = CLEAN.splitlines()
    for name, part in (("a.csv", rows[:2]), ("b.csv", rows[2:])):
        (tmp_path / name).write_text("\n".join([header, *part]), "utf-8")
    assert modelcore.read(tmp_path / "a.csv", tmp_path / "b.csv").fingerprint() == read(CLEAN).fingerprint()


def test_a_dataset_survives_its_file():
    data, file = read(CLEAN), io.BytesIO()
    data.write(file)
    again = read_stored(file)
    assert again.about == data.about and again.fingerprint() == data.fingerprint()
    pd.testing.assert_frame_equal(again.to_frame(), data.to_frame())


def test_a_dataset_prints_as_one_line():
    data = read(CLEAN)
    assert repr(data) == "<Dataset: 3 subjects, 2 items, 11 answers, days 0 to 13>"
    assert repr(data.select(["q1"], keep=False)) == "<Dataset: 0 subjects, 1 item, 0 answers>"
