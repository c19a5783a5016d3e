"""What users stored must open in every later version. `stored/format1` is a data folder of simulated studies."""

import shutil

import pytest

import modelcore
from tests.helpers import ROOT
from tests.test_workspace import workspace_of
from workspace.records import DatasetRecord, FitRecord, Job


def test_a_data_folder_of_format_1_opens_whole(tmp_path):
    workspace = workspace_of(shutil.copytree(ROOT / "tests" / "stored" / "format1", tmp_path / "home"))
    fits = workspace.all(FitRecord)
    assert {workspace.fit(record.id).spec.model for record in fits} == {
        "irt-markov",
        "longitudinal-irt",
        "rate-severity",
    }
    assert {job.status for job in workspace.all(Job)} == {"done"}
    for record in fits:
        fit, data = workspace.fit(record.id), workspace.dataset(record.dataset)
        assert workspace.get(DatasetRecord, record.dataset).summary == data.summary
        assert workspace.upload_files(workspace.get(DatasetRecord, record.dataset).upload)
        assert len(workspace.subject_estimates(record.id)) == fit.study.subjects and fit.table()["se"].notna().any()
        again = modelcore.fit(data, fit.spec)
        assert (again.loglik, again.study.fingerprint) == (pytest.approx(fit.loglik, abs=0.05), fit.study.fingerprint)
