import json

import pytest

from cli import main
from tests.support.helpers import REFERENCE, study

DIARY = str(REFERENCE / "diary24.csv")


def run(capsys, *words):
    status = main(["fit", *map(str, words)])
    return status, *capsys.readouterr()


def test_json_is_one_object_under_the_public_names(capsys, fit24):
    status, out, _ = run(capsys, DIARY, "--model", "irt-markov", "--json")
    result = json.loads(out)
    assert status == 0 and list(result) == ["loglik", "converged", "health", "subjects", "seconds", "parameters"]
    assert (result["loglik"], result["converged"], result["subjects"]) == (pytest.approx(fit24.loglik), True, 24)
    assert set(result["parameters"]) == set(json.loads((REFERENCE / "diary24.tmb.json").read_text())["estimate"])
    assert result["parameters"]["met_end"] == pytest.approx(
        dict(fit24.table().loc["met_end", ["estimate", "se", "model_se", "lower", "upper"]]) | {"p": None}
    )
    assert result["health"] == "ok" and result["parameters"]["slope"]["p"] == pytest.approx(fit24.table()["p"]["slope"])


def test_flags_override_the_spec_file(capsys, tmp_path):
    study().to_frame().rename(columns={"id": "who", "day": "when"}).to_csv(tmp_path / "diary.csv", index=False)
    spec = {"met": "power", "fixed": {"slope": 0}, "data": {"subject": "WHO"}}
    (tmp_path / "spec.json").write_text(json.dumps(spec))
    flags = [
        "--time",
        "when",
        "--time-unit",
        "days",
        "--items",
        "item2,item9",
        "--covariates",
        "age",
        "--met",
        "constant",
        "--json",
    ]
    parameters = json.loads(run(capsys, tmp_path / "diary.csv", "--spec", tmp_path / "spec.json", *flags)[1])[
        "parameters"
    ]
    assert {"met", "age", "age:time", "a[item2]"} <= set(parameters) and not {"a[item8]", "sex[male]"} & set(parameters)
    assert parameters["slope"] == {"estimate": 0} | dict.fromkeys(["se", "model_se", "lower", "upper", "p"])


def test_the_plain_report_shows_estimates_and_health(capsys):
    out = run(capsys, DIARY, "--met", "none")[1]
    assert "No Markov elements: 24 subjects" in out and "b[item4,4]" in out and "[ok] Convergence" in out


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["nowhere.csv"], "nowhere.csv cannot be read"),
        ([DIARY, "--subject", "patient"], "no column “patient”"),
        ([DIARY, "--time", "item1", "--items", "item2"], "(--time-unit)"),
        ([DIARY, "--covariates", "age"], "no covariate “age”"),
        ([DIARY, "--spec", DIARY], "cannot be read as JSON"),
    ],
)
def test_bad_input_exits_with_2(capsys, words, message):
    status, out, error = run(capsys, *words, "--json")
    assert (status, out) == (2, "") and message in error


def test_inspect_reports_and_saves_a_mapping_that_fit_reuses(capsys, tmp_path):
    study().to_frame().astype({"item2": object}).replace({"item2": {0: "None"}}).to_csv(
        tmp_path / "diary.csv", index=False
    )
    files = {name: str(tmp_path / name) for name in ("diary.csv", "mapping.json", "rows.csv")}
    flags = ["--recode", "none=0", "--where", "arm=1", "--last-day", "20", "--by", "sex"]
    saving = ["--save-mapping", files["mapping.json"], "--changes", files["rows.csv"]]
    assert main(["inspect", files["diary.csv"], *flags, *saving]) == 0
    assert "20 subjects, 4 items" in (out := capsys.readouterr().out) and "sex: male" in out
    assert "arm is not 1" in (tmp_path / "rows.csv").read_text("utf-8")
    assert (
        json.loads(run(capsys, files["diary.csv"], "--mapping", files["mapping.json"], "--json")[1])["subjects"] == 20
    )
