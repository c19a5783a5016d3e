"""One study in every layout and format gives one fit."""

import gzip
import io
import zipfile

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import modelcore
from modelcore import InputError
from modelcore.data import limits
from modelcore.data.formats import Files
from modelcore.instruments import instruments
from tests.support import layouts
from tests.support.helpers import REFERENCE
from tests.support.small_files import EVENT_LAYOUTS, small_diary, small_fit

seeded = settings(derandomize=True, max_examples=25, deadline=None, database=None)


def zipped(frame, path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("export/study.csv", frame.to_csv(index=False))
        archive.writestr("__MACOSX/._study.csv", b"\0\5")


def workbook(frame, path):
    with pd.ExcelWriter(path, engine="xlsxwriter") as book:
        pd.DataFrame({"Read me": ["Exported for the study team"]}).to_excel(book, sheet_name="Notes", index=False)
        frame.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)
        book.sheets["Data"].write(0, 0, "Study export")


def aligned(frame, path):
    cells = frame.astype(object).where(frame.notna() & (frame != ""), ".")
    path.write_text("#" + cells.map(lambda cell: str(cell).removesuffix(" 00:00:00")).to_string(index=False))


FORMATS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "tsv": lambda frame, path: frame.to_csv(path, index=False, sep="\t"),
    "txt": aligned,
    "csv.gz": lambda frame, path: frame.to_csv(path, index=False, sep=";", decimal=","),
    "zip": zipped,
    "xlsx": workbook,
    "xpt": pyreadstat.write_xport,
    "sav": pyreadstat.write_sav,
    "dta": pyreadstat.write_dta,
    "parquet": lambda frame, path: frame.to_parquet(path),
}
LAYOUTS = {
    "wide": lambda wide: [wide],
    "wide, with a file of covariates": lambda wide: [wide.drop(columns="age"), wide[["id", "age"]]],
    "wide, two items to a file": lambda wide: [wide.drop(columns=["item1", "item2"]), wide.iloc[::-1, :4]],
    "long": lambda wide: [layouts.long(wide)],
    "QS": lambda wide: [layouts.cdisc(wide), wide[["id", "age"]].drop_duplicates()],
    "ADQS": layouts.adam,
    "NONMEM": lambda wide: [layouts.nonmem(wide)],
}


def saved(frames, suffix, folder):
    paths = [folder / f"{index}.{suffix}" for index in range(len(frames))]
    for frame, path in zip(frames, paths, strict=True):
        FORMATS[suffix](frame.reset_index(drop=True), path)
    return paths


def estimates(data, **settings):
    fit = modelcore.fit(data, **settings)
    return [fit.loglik, *fit.values.values()]


def assert_its_mapping_can_be_reused(data, frames):
    again = modelcore.read(*frames, **data.about.mapping.model_dump(exclude_defaults=True))
    pd.testing.assert_frame_equal(again.to_frame(), data.to_frame())


DIARY_FIT = {"model": "irt-markov", "covariates": ["age"], "met": "none"}


@pytest.fixture(scope="module")
def expected():
    return estimates(modelcore.read(small_diary()), **DIARY_FIT)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_diary_in_every_layout_and_format_gives_the_same_fit(tmp_path, expected, layout):
    frames = LAYOUTS[layout](small_diary())
    asked = {"time_unit": "days"} if layout == "NONMEM" else {}
    for suffix in FORMATS:
        data = modelcore.read(*saved(frames, suffix, tmp_path), **asked)
        assert estimates(data, **DIARY_FIT) == pytest.approx(expected, rel=1e-7, abs=1e-9), suffix
    assert_its_mapping_can_be_reused(data, frames)


def test_a_sas_data_set_gives_the_same_fit(expected):
    assert estimates(modelcore.read(REFERENCE / "diary.sas7bdat.gz"), **DIARY_FIT) == pytest.approx(expected)


@pytest.fixture(scope="module")
def parkinson():
    codes = [item.codes[0] for item in instruments()["MDS-UPDRS"].items]
    wide = modelcore.example("longitudinal-irt", subjects=60).to_frame()
    wide = wide.set_axis(["id", "month", *codes, *wide.columns[48:]], axis=1).astype(dict.fromkeys(codes, float))
    wide = wide.assign(month=6 * wide.groupby("id").cumcount() - 6, NHY=1 + wide["hy2"])
    wide = wide[wide.groupby("id")["month"].transform("max") >= 0].reset_index(drop=True)
    return wide[["id", "month", *codes, "NHY"]], codes


def test_ppmi_in_every_format_gives_the_wide_files_fit(tmp_path, parkinson):
    wide, codes = parkinson
    plain = modelcore.read(wide)
    for suffix in FORMATS:
        data = modelcore.read(*saved(layouts.ppmi(wide, codes), suffix, tmp_path))
        np.testing.assert_array_equal(data.scores, plain.scores)
        np.testing.assert_allclose(data.days, plain.days, atol=1e-5)
        assert data.covariates["NHY"].equals(plain.covariates["NHY"])
    assert_its_mapping_can_be_reused(data, layouts.ppmi(wide, codes))
    settings = {"covariates": ["NHY"], "items_from": "MDS-UPDRS"}
    assert estimates(data, **settings) == pytest.approx(estimates(plain, **settings), rel=1e-4, abs=1e-6)


@pytest.mark.parametrize("spell", ["{0.number}", "{0.codes[1]}", "code_{0.codes[1]}_words", "{0.codes[0]}"])
def test_each_spelling_of_mds_updrs_items_is_known(parkinson, spell):
    wide, codes = parkinson
    names = {
        code: spell.format(item).lower() for code, item in zip(codes, instruments()["MDS-UPDRS"].items, strict=True)
    }
    long = wide.rename(columns=names | {"NHY": "UPD2HY"}).melt(["id", "month"], var_name="PARAMCD", value_name="AVAL")
    plain = modelcore.read(wide)
    for data in (modelcore.read(wide.rename(columns=names)), modelcore.read(long)):
        assert [item.title for item in data.items] == [item.title for item in plain.items]
        np.testing.assert_array_equal(data.scores, plain.scores)
        np.testing.assert_array_equal(data.covariates[data.stage_column], plain.covariates["NHY"])


@pytest.mark.parametrize("layout", EVENT_LAYOUTS)
def test_events_in_every_format_give_the_same_fit(tmp_path, layout):
    texts, asked = EVENT_LAYOUTS[layout]
    frames = [pd.read_csv(io.StringIO(text)) for text in texts]
    frames = [frame.rename(columns={"followup_days": "fu_days"}) for frame in frames]
    for suffix in FORMATS:
        fit = small_fit(data := modelcore.read(*saved(frames, suffix, tmp_path), **asked))
        assert fit.values["rate.intercept"] == pytest.approx(np.log(3 / 270 * 365), abs=2e-3), suffix
        assert fit.values["severity.intercept"] == pytest.approx(np.log(1 / 2), abs=2e-3), suffix
    assert_its_mapping_can_be_reused(data, frames)


def test_a_workbook_of_several_tables_asks_for_its_sheets(tmp_path):
    wide = small_diary()
    with pd.ExcelWriter(tmp_path / "book.xlsx", engine="xlsxwriter") as book:
        wide.drop(columns="age").to_excel(book, sheet_name="Diary", index=False)
        wide[["id", "age"]].drop_duplicates().to_excel(book, sheet_name="Subjects", index=False)
    with pytest.raises(InputError, match="Choose from Diary, Subjects") as caught:
        modelcore.read(tmp_path / "book.xlsx")
    assert caught.value.problems[0].setting == "sheets"
    assert modelcore.read(tmp_path / "book.xlsx", sheets=["diary"]).covariates.empty
    both = modelcore.read(tmp_path / "book.xlsx", sheets=["Diary", "Subjects"])
    pd.testing.assert_frame_equal(both.to_frame(), modelcore.read(wide).to_frame())


def test_value_labels_name_groups_but_leave_scores_as_numbers(tmp_path):
    wide = small_diary().assign(arm=lambda rows: 1 + (rows["age"] > 60))
    labels = {"arm": {1: "Usual", 2: "Active"}, "item1": dict(enumerate("abcde"))}
    pyreadstat.write_sav(wide, tmp_path / "own.sav", variable_value_labels=labels)
    data = modelcore.read(tmp_path / "own.sav")
    assert list(data.covariates["arm"].cat.categories) == ["Usual", "Active"]
    np.testing.assert_array_equal(data.scores, modelcore.read(wide).scores)
    assert modelcore.read(tmp_path / "own.sav", where={"arm": ["active"]}).covariates["age"].min() > 60


@seeded
@given(st.data())
def test_any_answers_survive_any_layout_and_format(tmp_path_factory, draw):
    cells = st.lists(st.sampled_from([0, 1, 2, 3, np.nan]), min_size=3, max_size=3)
    keys = draw.draw(st.sets(st.tuples(st.sampled_from(["007", "7", "é", "=1+1"]), st.integers(-2, 4)), min_size=2))
    wide = pd.DataFrame(
        [(*key, 1, *draw.draw(cells)) for key in sorted(keys | {("7", 0), ("7", 1)})],
        columns=["id", "day", "item1", "item2", "item3", "item4"],
    )
    frame = draw.draw(st.sampled_from([wide, layouts.long(wide), layouts.cdisc(wide)]))
    frame = frame.iloc[draw.draw(st.permutations(range(len(frame))))]
    paths = saved([frame], draw.draw(st.sampled_from(list(FORMATS))), tmp_path_factory.mktemp("any"))
    rows = modelcore.read(*paths).to_frame()
    answers = rows.iloc[:, :2].set_axis(["id", "day"], axis=1).join(rows.filter(regex="^item|^EXACT"))
    answers = layouts.long(answers.rename(columns=lambda name: name.replace("EXACT10", "item")))
    assert sorted(map(tuple, answers.to_numpy())) == sorted(map(tuple, layouts.long(wide).to_numpy()))


@pytest.mark.parametrize("suffix", ["csv.gz", "zip", "xlsx", "xpt", "sav", "dta", "parquet"])
def test_a_damaged_file_gives_a_dataset_or_a_message(tmp_path, suffix):
    (path,) = saved([small_diary().head(40)], suffix, tmp_path)
    generator = np.random.default_rng(0)
    whole, refused = path.read_bytes(), 0
    for place in generator.integers(4, len(whole), 12):
        for content in (whole[:place], whole[:place] + generator.bytes(3) + whole[place + 3 :]):
            path.write_bytes(content)
            try:
                assert modelcore.read(path).answers > 0
            except InputError as error:
                refused += all(problem.cause and problem.remedy for problem in error.problems)
    assert refused >= 3


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize(
    ("limit", "words"), [("MAX_ROWS", "rows; the"), ("MAX_COLUMNS", "columns; the"), ("MAX_CELLS", "cells; the")]
)
def test_a_table_past_a_limit_is_refused(tmp_path, monkeypatch, suffix, limit, words):
    paths = saved([small_diary().head(9)], suffix, tmp_path)
    monkeypatch.setattr(limits, limit, 5)
    with pytest.raises(InputError, match="the limit is 5" if limit == "MAX_CELLS" else words):
        modelcore.read(*paths)


@pytest.mark.parametrize("suffix", ["csv.gz", "zip", "xlsx", "parquet"])
def test_a_file_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch, suffix):
    paths = saved([small_diary()], suffix, tmp_path)
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 500)
    with pytest.raises(InputError, match="Unpacked"):
        modelcore.read(*paths)


def test_size_depth_and_a_stray_cell_are_limited(tmp_path, monkeypatch):
    content = b"id,day\n"
    for _ in range(9):
        content = gzip.compress(content)
    with pytest.raises(InputError, match="within archives"):
        Files([("deep.gz", content)])
    with pd.ExcelWriter(tmp_path / "stray.xlsx", engine="xlsxwriter") as book:
        small_diary().head().to_excel(book)
        book.sheets["Sheet1"].write("XFD1048576", 1)
    with pytest.raises(InputError, match="limit"):
        modelcore.read(tmp_path / "stray.xlsx")
    monkeypatch.setattr(limits, "MAX_BYTES", 10)
    with pytest.raises(InputError, match="larger than the limit"):
        modelcore.read(tmp_path / "stray.xlsx")


def test_a_spreadsheets_error_is_named_and_never_an_empty_cell(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx", engine="xlsxwriter") as book:
        small_diary().head(9).to_excel(book, index=False)
        book.sheets["Sheet1"].write_formula("C3", "=1/0", None, "#DIV/0!")
    with pytest.raises(InputError, match="Row 3, column “item1”: “#DIV/0!”"):
        modelcore.read(tmp_path / "book.xlsx")
