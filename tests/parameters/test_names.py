"""A covariate gives the same results whatever it is called."""

from dataclasses import replace

import numpy as np
import pytest

import modelcore
from tests.support.helpers import INPUTS, study

TAKEN = ["placebo", "b", "a[q1]", "slope", "time", "intercept", "met", "sd[slope]", "shape", "box_cox", "x:time", "arm"]


def renamed(data, old, new):
    return replace(data, covariates=data.covariates.rename(columns={old: new}))


def visits():
    return modelcore.read(INPUTS / "covariate_placebo.csv"), "placebo", {"model": "longitudinal-irt"}


def diary():
    data = study(subjects=20, days=20)
    return renamed(data, "arm", "given"), "dose", {"met": "constant", "treatment": {"arm": "given"}}


def events():
    return modelcore.example("rate-severity", subjects=150), "fev1", {"treatment": "treated"}


def results(data, column, settings):
    fit = modelcore.fit(data, covariates=[column], **settings)
    base = modelcore.fit(data, **settings)
    effects = modelcore.ratios(fit) if isinstance(data, modelcore.Histories) else modelcore.effects(fit)
    tables = [
        fit.table(),
        effects,
        modelcore.compare([base, fit]),
        *modelcore.what_if(fit).course().values(),
    ]
    assert modelcore.load_fit(fit.model_dump_json()) == fit
    return [np.sort(table.select_dtypes("number").to_numpy(float, na_value=0), axis=0) for table in tables]


@pytest.mark.parametrize("case", [visits, diary, events])
def test_a_covariate_may_have_a_parameters_name(case):
    data, column, settings = case()
    plain = results(renamed(data, column, "weight"), "weight", settings)
    for name in TAKEN:
        for table, expected in zip(results(renamed(data, column, name), name, settings), plain, strict=True):
            np.testing.assert_allclose(table, expected, rtol=1e-6, atol=1e-9, err_msg=name)
