"""Each model, its variants, its checks and its report, through the command and Python."""

import json
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import modelcore
from benchmarks.timing import PAPERS, SPECS, command, peak_megabytes, report, study_file, timed
from components.report import check_settings
from components.report import report as html_report
from modelcore.api.fitting import load_kernels


def in_python(path, model, name):
    load_kernels(model)
    with timed(f"{name}: read"):
        data = modelcore.read(path)
    with timed(f"{name}: data report"):
        modelcore.data_report(data)
    with timed(f"{name}: fit"):
        fit = modelcore.fit(data, **SPECS[model])
    variants = [spec for spec in modelcore.ladder(fit.spec, data) if spec != fit.spec]
    with timed(f"{name}: the {len(variants)} other variants"):
        others = [modelcore.fit(data, spec) for spec in variants]
    slowest = max(others, key=lambda other: other.seconds)
    report(
        f"{name}: the slowest, {slowest.spec.title[:30]}",
        slowest.seconds,
        f"s; {sum(not each.converged for each in [fit, *others])} not converged",
    )
    with timed(f"{name}: checks, 300 replicates"):
        checks = modelcore.predictive_checks(fit, data, **dict(check_settings(fit)))
    with timed(
        f"{name}: {'conventional and sensitivity' if model == 'rate-severity' else 'residuals and list of patients'}"
    ):
        for function in (
            (modelcore.conventional, modelcore.sensitivity)
            if model == "rate-severity"
            else (modelcore.residual_checks, modelcore.patient_list)
        ):
            function(fit, data)
    with timed(f"{name}: report and export"):
        html_report(fit, "", data, checks)
        modelcore.export_fit(fit, data)
    report(f"{name}: peak memory", peak_megabytes(), "MB")


def run(folder, scales, seed):
    for model in PAPERS:
        for scale in scales:
            path, name = study_file(folder, model, scale, seed), f"{model} ×{scale:g}"
            result = command("fit", path, "--spec", json.dumps(SPECS[model]))
            report(f"{name}: command", result["wall"], f"s; {result['megabytes']:,.0f} MB")
            with ProcessPoolExecutor(1, get_context("spawn")) as own_memory:
                own_memory.submit(in_python, path, model, name).result()
