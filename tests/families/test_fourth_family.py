"""A family that another package installs, with no file of the product changed."""

import io
import json
import os
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import modelcore
from modelcore.common.types import silent
from tests.support.helpers import REFERENCE, ROOT
from tests.support.running import Server, Visitor
from tests.support.total_score import FAMILY, TotalSpec

VISITS = REFERENCE / "visits400.csv"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The environment of a Python that has a package with this family's entry point."""
    package = tmp_path_factory.mktemp("packages") / "totals-1.dist-info"
    package.mkdir()
    (package / "METADATA").write_text("Name: totals\nVersion: 1\n")
    (package / "entry_points.txt").write_text("[symptrace.families]\ntotals = tests.support.total_score:FAMILY\n")
    return {"PYTHONPATH": os.pathsep.join(map(str, [package.parent, ROOT]))}


@pytest.fixture(scope="module")
def fits(visits400):
    return [FAMILY.fitted(visits400, TotalSpec(random_slope=varies), None, silent) for varies in (False, True)]


def test_it_is_fitted_and_compared_as_statsmodels_does(fits, visits400):
    rows = fits[0].rows(visits400)
    frame = pd.DataFrame({"subject": rows.subject, "years": rows.days / 365, "total": rows.scores.sum(axis=1)})
    for fit, random in zip(fits, ("1", "years"), strict=True):
        peer = smf.mixedlm("total ~ years", frame, groups="subject", re_formula=random).fit(reml=False)
        table = fit.table()
        assert fit.health != "failed" and fit.loglik == pytest.approx(peer.llf, abs=1e-3)
        assert np.allclose(table["estimate"][:3], [*peer.fe_params, peer.scale**0.5], rtol=1e-3)
        assert np.allclose(table["model_se"][:2], peer.bse_fe, rtol=1e-2)
        assert np.allclose(fit.subject_estimates(visits400), list(peer.random_effects.values()), atol=0.02)
    larger = modelcore.compare(fits).loc["total-score"]
    assert larger["reference"] == "total-score, random_slope = False"
    assert (larger["rank"], larger["df"], larger["test"]) == (1, 2, "nested, at a boundary") and larger["p"] < 1e-6


def test_the_command_fits_it(installed, fits):
    command = [sys.executable, "cli.py", "fit", VISITS, "--model", "total-score", "--json"]
    done = subprocess.run(command, cwd=ROOT, env=os.environ | installed, capture_output=True, check=True)
    assert json.loads(done.stdout)["loglik"] == pytest.approx(fits[1].loglik)


def test_the_app_fits_compares_stores_and_shows_it(installed, fits, browser, tmp_path):
    with Server(tmp_path / "home", **installed) as server:
        user = Visitor(browser, server)
        user.upload(VISITS)
        user.import_and_go_on()
        for random_slope in (False, True):
            user.open("Fit a model")
            user.page.get_by_text("Total score", exact=True).click()
            user.sees(re.compile(r"Uses \d.* totals"))
            if not random_slope:
                user.page.get_by_role("switch", name="Random slope").uncheck()
                user.settle()
            user.fit()
        address = user.page.url.removeprefix(server.url)
        user.open("Compare fits")
        user.sees("p < 0.001, 2 df")
        user.page.context.close()
        assert user.faults == []
    with Server(server.home, **installed) as server:
        user = Visitor(browser, server)
        user.visit(address)
        shown = pd.read_csv(io.BytesIO(user.save("population", "Table as CSV")), index_col=0)
        assert shown.loc["change", "Estimate"] == pytest.approx(fits[1].values["change"], rel=1e-3)
        user.open("Random effects")
        user.sees("Shrinkage:")
        assert "Item curves" not in user.pages()
        user.page.context.close()
        assert user.faults == [] and "Traceback" not in server.log.read_text()
