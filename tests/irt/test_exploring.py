"""What clinicians see, against plain numerical formulas; and what leaves with a report or an exported fit."""

import base64
import io
import json
import shlex
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from python_calamine import CalamineWorkbook
from scipy.integrate import quad
from scipy.special import expit
from scipy.stats import norm

import modelcore
from cli import main
from components.report import Source, report
from modelcore import InputError
from modelcore.api.exchange import command
from modelcore.common.spreadsheets import to_csv, to_excel
from modelcore.irt.exploring import sentence
from modelcore.irt.patients import observed_shares
from tests.support.helpers import study

EXACT, UPDRS = modelcore.published_exact(), modelcore.published_updrs()
MARKER = "ZQX-MARKER"


def chances(fit, name, theta):
    values = fit.values
    above = [expit(values[f"a[{name}]"] * theta - values[f"c[{name},{score}]"]) for score in fit.item(name).scores[1:]]
    return -np.diff([1, *above, 0])


def fisher(fit, name, theta):
    slopes = (chances(fit, name, theta + 1e-5) - chances(fit, name, theta - 1e-5)) / 2e-5
    return (slopes**2 / chances(fit, name, theta)).sum()


def test_the_published_model_ranks_items_9_and_10_first_at_the_median():
    table = modelcore.likely_answers(EXACT, 50)
    assert [title.split()[0] for title in table["item"][:2]] == ["9", "10"]
    assert sentence(EXACT, table, 50).startswith(
        "Among typical patients, “Breathless, personal care” tells patients apart best"
    )
    sick = modelcore.likely_answers(EXACT, 95).set_index("item").loc["3 Mucus quantity"]
    assert sick["information"] == pytest.approx(fisher(EXACT, "item3", norm.ppf(0.95)), rel=1e-4)
    assert sick[[0, 1, 2, 3]].tolist() == pytest.approx(chances(EXACT, "item3", norm.ppf(0.95)), abs=1e-4)


def test_the_best_short_form_beats_every_other_and_its_figures_are_plain_integrals():
    names, low = [item.name for item in EXACT.items], norm.ppf(0.6)
    amounts = {name: quad(lambda x, name=name: fisher(EXACT, name, x) * norm.pdf(x) / 0.4, low, 6)[0] for name in names}
    best = modelcore.best_items(EXACT, 3, (60, 100))
    assert set(best) == set(max(combinations(names, 3), key=lambda chosen: sum(map(amounts.get, chosen))))
    short = modelcore.short_form(EXACT, best, (60, 100))["summary"].iloc[0]
    assert short["information_kept"] == pytest.approx(sum(map(amounts.get, best)) / sum(amounts.values()), rel=2e-3)
    for column, of in (("se", lambda total: total**-0.5), ("reliability", lambda total: total / (1 + total))):
        mean = quad(lambda x, of=of: of(sum(fisher(EXACT, name, x) for name in best)) * norm.pdf(x) / 0.4, low, 6)[0]
        assert short[column] == pytest.approx(mean, rel=3e-3)


def test_a_score_is_the_posterior_under_the_populations_mixture():
    answers = {"NP3GAIT": 2, "NP3BRADY": 3, "NP3SPCH": 1, "NP3RISNG": None}
    shares, stage = np.array([1216, 2357]) / 3573, np.array([0, 1.181])

    def density(theta):
        likelihood = np.prod(
            [chances(UPDRS, name, theta)[score] for name, score in answers.items() if score is not None]
        )
        return likelihood * (shares @ norm.pdf(theta - stage))

    (found,) = modelcore.score(UPDRS, answers)["severity"].itertuples()
    total = quad(density, -8, 9)[0]
    assert (found.domain, found.answered) == ("part3", 3)
    assert found.severity == pytest.approx(quad(lambda theta: theta * density(theta), -8, 9)[0] / total, abs=1e-4)
    assert [quad(density, -8, limit)[0] / total for limit in (found.lower, found.upper)] == pytest.approx(
        [0.025, 0.975], abs=1e-3
    )
    assert found.percentile == pytest.approx(100 * shares @ norm.cdf(found.severity - stage), abs=0.05)


def test_only_an_answer_at_odds_with_the_rest_is_surprising():
    mild = {f"item{number}": 0 for number in range(1, 15)}
    assert not modelcore.score(EXACT, mild)["answers"]["surprising"].any()
    assert modelcore.score(EXACT, mild | {"item9": 3})["answers"].query("surprising")["item"].tolist() == [
        "9 Breathless, personal care"
    ]
    with pytest.raises(InputError, match="no score of 3 Mucus"):
        modelcore.score(EXACT, {"item3": 4})


@pytest.fixture(scope="module")
def marked():
    """One patient worsens fast, and one answers at random."""
    rows = study(subjects=30, days=60, values={"sd[slope]": 3.0}).to_frame()
    rows["id"] = rows["id"].str.replace("SIM", MARKER)
    items, generator = list(rows.filter(like="item")), np.random.default_rng(0)
    worsening, erratic = (rows["id"] == f"{MARKER}-000{number}" for number in (1, 2))
    rows.loc[worsening, items] = (rows.loc[worsening, "day"] // 16).to_numpy(int)[:, None] + np.zeros(4, int)
    rows.loc[erratic, items] = 3 * generator.integers(0, 2, (erratic.sum(), 4))
    rows["weight"] = 71.237 + rows["id"].factorize()[0]
    others = pd.DataFrame({"id": rows["id"].unique()[1:], "copy": "x"})
    data = modelcore.read(rows, others, where={"id": list(rows["id"].unique()[:-1])})
    return modelcore.fit(data, covariates=["weight"]), data


def test_the_list_leads_to_the_fastest_and_the_worst_fitting(marked):
    table = modelcore.patient_list(*marked).set_index("patient")
    assert (table["points_a_year"].idxmax(), table["misfit"].idxmax()) == (f"{MARKER}-0001", f"{MARKER}-0002")
    assert table["misfit"].median() == pytest.approx(1, abs=0.2)


def test_a_patients_course_is_their_estimate_and_widens_ahead(marked):
    fit, data = marked
    tables = modelcore.patient(fit, data, f"{MARKER}-0003")
    effects = fit.subject_estimates(data).loc[f"{MARKER}-0003"]
    course, values = tables["course"].query("scale == 'severity'"), fit.values
    heavier = 73.237 - fit.variables[0].typical
    slope = values["slope"] + values["weight:time"] * heavier + effects["slope"]
    expected = values["weight"] * heavier + effects["intercept"] + slope * course["day"] / 365
    np.testing.assert_allclose(course["estimate"], expected, atol=0.01)
    assert ((course["upper"] - course["lower"])[course["projected"]].diff().dropna() > 0).all()
    assert tables["totals"]["total"].tolist() == tables["answers"].sum(axis=1).tolist()
    assert (
        len(modelcore.patient(fit, data, f"{MARKER}-0003")["event"])
        == modelcore.patient_list(fit, data)["first_event_day"][2:3].count()
    )


def test_observed_shares_follow_the_curves():
    data = modelcore.example("longitudinal-irt", subjects=600)
    fit = modelcore.fit(data, items_from="MDS-UPDRS", covariates=["hy2"], parts=["part3"])
    shares = observed_shares(fit, data, "NP3GAIT")
    modelled = [chances(fit, "NP3GAIT", row.severity)[row.score] for row in shares.itertuples()]
    assert np.abs(shares["observed"] - modelled).mean() < 0.02
    once = data.subject_ids[np.diff(data.starts) == 1][0]
    assert np.isfinite(modelcore.patient(fit, data, once)["course"]["upper"]).all()


def test_a_report_holds_no_subject_unless_asked(marked):
    fit, data = marked
    checks = modelcore.predictive_checks(fit, data, replicates=20)
    source = Source.of(command(fit.spec, data.about.mapping, ["diary.csv"], with_subjects=False), [b"x"])
    text = report(fit, "<b>Mine</b>", data, checks, source)
    assert MARKER in " ".join(data.about.notes) and MARKER not in text and "71.237" not in text
    assert "<b>Mine</b>" not in text and fit.study.fingerprint in text and "Predictive check: totals" in text
    assert f"{MARKER}-0001" in report(fit, "Mine", data, with_subjects=True)


def test_an_exported_fit_holds_no_subject_unless_asked(marked):
    fit, data = marked
    text = modelcore.export_fit(fit)
    assert MARKER not in text and "71.237" in fit.model_dump_json() and "71.237" not in text
    assert min(json.loads(text)["fit"]["severities"][""]["shares"]) >= 5 / 29
    bare = modelcore.import_fit(text)
    whole = modelcore.import_fit(modelcore.export_fit(fit, data, "Mine"))
    assert bare.data is None and bare.fit.table().equals(fit.table())
    assert (whole.name, whole.fit, whole.data.fingerprint()) == ("Mine", fit, data.fingerprint())


@pytest.mark.parametrize("damage", ["cut", "parameter", "thresholds", "rows", "newer"])
def test_a_damaged_export_is_refused(marked, damage):
    content = json.loads(modelcore.export_fit(*marked))
    if damage == "parameter":
        del content["fit"]["parameters"]["slope"]
    elif damage == "thresholds":
        content["fit"]["parameters"]["c[item9,1]"]["estimate"] = 99
    elif damage == "rows":
        pd.read_parquet(io.BytesIO(base64.b64decode(content["data"])))[::-1].to_parquet(
            file := io.BytesIO(), index=False
        )
        content["data"] = base64.b64encode(file.getvalue()).decode()
    content["symptrace_fit"] += damage == "newer"
    with pytest.raises(InputError, match="newer" if damage == "newer" else "damaged"):
        modelcore.import_fit(json.dumps(content)[: -9 if damage == "cut" else None])


@pytest.mark.parametrize("model", ["longitudinal-irt", "rate-severity"])
def test_the_shown_command_repeats_a_fit_and_writes_its_report(tmp_path, capsys, model):
    rows = modelcore.example(model, subjects=120).to_frame()
    rows.assign(id=MARKER + rows["id"]).to_csv(path := tmp_path / "it's mine.csv", index=False)
    data = modelcore.read(path, last_day=900)
    fit = modelcore.fit(
        data, covariates=["age"], **({"parts": ["part2"]} if "irt" in model else {"hazard": "lognormal"})
    )
    words = shlex.split(command(fit.spec, data.about.mapping, [str(path)]))[1:]
    assert (
        main([*words, "--json", "--report", str(tmp_path / "report.html"), "--export", str(tmp_path / "fit.json")]) == 0
    )
    assert json.loads(capsys.readouterr().out)["loglik"] == pytest.approx(fit.loglik, abs=1e-6)
    assert not any(MARKER in (tmp_path / name).read_text("utf-8") for name in ("report.html", "fit.json"))
    assert modelcore.import_fit((tmp_path / "fit.json").read_bytes()).fit.values == pytest.approx(fit.values)


def test_text_stays_text_in_spreadsheets():
    table = pd.DataFrame({"=A": ["=1+1", "-99", "http://a.example", "@x"], "n": [-1.5, 2, None, 4]})
    cells = (
        CalamineWorkbook.from_filelike(io.BytesIO(to_excel(table)))
        .get_sheet_by_index(0, load_merged_cells=False)
        .to_python()
    )
    assert cells == [["=A", "n"], ["=1+1", -1.5], ["-99", 2], ["http://a.example", ""], ["@x", 4]]
    assert to_csv(table).splitlines() == ["\ufeff'=A,n", "'=1+1,-1.5", "-99,2.0", "http://a.example,", "'@x,4.0"]
