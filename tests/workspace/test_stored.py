"""What users stored must open in every later version. `stored/` has data folders and exports of simulated studies."""

import shutil

import pytest

import modelcore
from modelcore.families import families
from tests.support.helpers import ROOT
from tests.support.workspaces import workspace_of
from workspace.records import DatasetRecord, FitRecord, Job, ScenarioRecord, Share

STORED = ROOT / "tests" / "stored"


def opened(name, tmp_path):
    return workspace_of(shutil.copytree(STORED / name, tmp_path / "home"))


def assert_repeats(fit, data):
    again = modelcore.fit(data, fit.spec)
    assert (again.loglik, again.study.fingerprint) == (pytest.approx(fit.loglik, abs=0.05), fit.study.fingerprint)


@pytest.mark.parametrize("name", ["format1", "format2", "format3"])
def test_a_data_folder_opens_whole(name, tmp_path):
    workspace = opened(name, tmp_path)
    fits = [record for record in workspace.all(FitRecord) if record.dataset]
    assert {workspace.fit(record.id).spec.model for record in fits} == set(families())
    assert {job.status for job in workspace.all(Job)} == {"done"}
    for record in fits:
        fit, data = workspace.fit(record.id), workspace.dataset(record.dataset)
        assert workspace.get(DatasetRecord, record.dataset).summary == data.summary
        assert workspace.upload_files(workspace.get(DatasetRecord, record.dataset).upload)
        assert len(workspace.subject_estimates(record.id)) == fit.study.subjects and fit.table()["se"].notna().any()
        assert_repeats(fit, data)


def test_scenarios_links_and_imported_fits_of_format_2_still_work(tmp_path):
    workspace = opened("format2", tmp_path)
    cases = [
        modelcore.what_if(workspace.fit(saved.source), **saved.settings) for saved in workspace.all(ScenarioRecord)
    ]
    assert [len(case.trial().subject_ids) for case in cases] == [200, 200, 200]
    (link,) = workspace.all(Share)
    assert workspace.fit(link.id).values == workspace.fit(link.fit).values
    (imported,) = (record for record in workspace.all(FitRecord) if not record.dataset)
    assert workspace.fit(imported.id).converged


@pytest.mark.parametrize("name", ["without_rows", "with_rows", "format2_with_rows"])
def test_an_exported_fit_opens(name):
    exported = modelcore.import_fit((STORED / "exported" / f"{name}.json").read_bytes())
    assert exported.fit.converged and (exported.data is None) == (name == "without_rows")
    if exported.data:
        assert_repeats(exported.fit, exported.data)
