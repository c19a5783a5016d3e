"""Event histories in each layout, and their awkward cases."""

import io

import numpy as np
import pandas as pd
import pytest

import modelcore
from modelcore import InputError
from modelcore.data.reading import read_stored
from tests.support.small_files import EVENT_LAYOUTS, ROW_EACH, small_fit


@pytest.fixture
def read(tmp_path):
    def read(*texts, **mapping):
        for index, text in enumerate(texts):
            (tmp_path / f"{index}.csv").write_text(text)
        return modelcore.read(*(tmp_path / f"{index}.csv" for index in range(len(texts))), **mapping)

    return read


@pytest.mark.parametrize("name", EVENT_LAYOUTS)
def test_every_layout_gives_the_same_fit(read, name):
    texts, mapping = EVENT_LAYOUTS[name]
    data = read(*texts, **mapping)
    assert data.covariates.to_dict("list") == {"age": [60, 70, 65]}
    assert small_fit(data).study.fingerprint == small_fit(read(ROW_EACH)).study.fingerprint
    assert small_fit(data).values == pytest.approx(
        {
            "rate.intercept": np.log(3 / 270 * 365),
            "severity.intercept": np.log(1 / 2),
            "sd[rate]": 0,
            "sd[severity]": 0,
        },
        abs=2e-3,
    )


def test_day_zero_moves_and_ties_merge_at_the_worst_grade(read):
    data = read(ROW_EACH + "b,0,1,0,70\na,10,1,1,60\n")
    outcomes = small_fit(data).outcomes(data)
    assert (outcomes.days.tolist(), outcomes.severe.tolist()) == ([10, 50, 0.5, 90], [1, 1, 0, 0])
    assert [(change.action, change.rows) for change in data.about.changes] == [("recoded", 1), ("merged", 1)]


def test_episodes_and_gaps_are_not_time_at_risk(read):
    episodes = read(
        "id,ivstart,ivstop,followup\na,-5,7,100\na,20,30,100\na,25,40,100\nb,,,50\nc,-9,60,60\nd,40,70,60\n",
        time_unit="days",
    )
    assert episodes.spans.to_numpy().tolist() == [[0, 7, 20], [0, 40, 100], [1, 0, 50], [2, 0, 40]]
    assert episodes.events["day"].tolist() == [20, 40] and episodes.subject_ids.tolist() == ["a", "b", "d"]
    intervals = read("id,start,stop,status\na,7,20,1\na,40,100,0\nb,0,20,0\nb,20,50,0\nd,0,40,1\n", time_unit="days")
    pd.testing.assert_frame_equal(intervals.spans, episodes.spans)


def test_unusable_rows_are_named_and_can_be_left_out(read):
    text = ROW_EACH + "a,-3,1,0,60\nb,81,1,0,70\nb,,1,1,70\nd,5,1,0,50\n"
    with pytest.raises(InputError) as caught:
        read(text)
    assert {(problem.row, problem.setting) for problem in caught.value.problems} == {
        (row, "exclude_invalid") for row in ("8", "9", "10", "11")
    }
    data = read(text, exclude_invalid=True)
    assert len(data.about.notes) == 4
    assert small_fit(data).study.fingerprint == small_fit(read(ROW_EACH)).study.fingerprint


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (ROW_EACH.replace("a,50,1", "a,soon,1"), "Row 3, column “day”: “soon” is not a number"),
        (ROW_EACH.replace("a,50,1", "a,50,maybe"), "Row 3, column “event”"),
        (ROW_EACH.replace("a,50,1", "a,50,"), "does not say whether"),
        (ROW_EACH.replace("day", "time"), "does not give its unit"),
        ("id,date,event\na,2024-01-20,1\na,2024-03-20,0\n", "date of entry"),
        ("id,start,day,status\na,0,10,1\na,5,20,0\n", "within another interval"),
    ],
)
def test_bad_files_are_refused_by_row_and_column(read, text, words):
    with pytest.raises(InputError, match=words):
        read(text)


def test_grades_that_do_not_say_which_are_severe_are_asked_for(read):
    data = read(ROW_EACH.replace(",1,0,", ",1,home,").replace(",1,1,", ",1,ward,"))
    with pytest.raises(InputError, match="do not show which"):
        modelcore.fit(data)
    fit = modelcore.fit(data, severe=["ward"], hazard="exponential", random="none")
    assert fit.values["severity.intercept"] == pytest.approx(-np.log(2), abs=2e-3)


def test_histories_survive_their_file():
    data, file = modelcore.example("rate-severity", subjects=50), io.BytesIO()
    data.write(file)
    again = read_stored(file)
    assert again.about == data.about
    pd.testing.assert_frame_equal(again.to_frame(), data.to_frame())
    pd.testing.assert_frame_equal(again.spans, data.spans)


def test_histories_print_as_one_line(read):
    assert repr(read(ROW_EACH.replace("b,80", "b,540"))) == "<Histories: 3 subjects, 3 events, 2 years at risk>"
