"""The longitudinal IRT model at the paper's size, and beside TMB, mirt and Stan."""

import json
import os
import secrets
import shlex
import subprocess
import tempfile
from pathlib import Path

import pandas as pd

import modelcore
from benchmarks.timing import against_peer, command, peak_megabytes, report, report_command, timed
from tests.helpers import REFERENCE

VISITS = REFERENCE / "visits400.csv"


def sampled(name, data):
    fit = modelcore.fit(data, covariates=["hy2"], method="bayes")
    fewest = fit.table(derived=False)["ess"].min()
    report(f"{name}: MCMC, with its maximum likelihood", fit.seconds)
    report(f"{name}: smallest bulk ESS", fewest, f"(largest R-hat {fit.table(derived=False)['r_hat'].max():.3f})")
    return fewest / fit.seconds


def main():
    seed = secrets.randbelow(10**6)
    print("Seed", seed)
    command(VISITS)  # compiles
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "visits.csv")
        for subjects in (357, 3573):
            data = modelcore.example("longitudinal-irt", seed=seed, subjects=subjects)
            data.to_frame().to_csv(path, index=False)
            report_command(f"{subjects} subjects, {data.answers:,} answers", path, "--covariates", "hy2")
        fit = modelcore.fit(data, covariates=["hy2"])
        with timed("Python, all checks with 1000 replicates, and residuals"):
            modelcore.predictive_checks(fit, data, stratify="hy2")
            modelcore.residual_checks(fit, data)
        sampled("3573 subjects", data)
        report("Peak memory of this process", peak_megabytes(), "MB")

        pd.read_csv(VISITS).filter(like="NP3").reset_index(names="id").to_csv(path, index=False)
        against_peer("Part 3, a row a subject", "mirt", path)
    against_peer("visits400.csv", "visits", VISITS, "--covariates", "hy2")
    ours = sampled("visits400.csv", modelcore.read(VISITS))
    if "SYMPTRACE_STAN" in os.environ:  # a command that samples the file and prints JSON
        output = subprocess.run(shlex.split(os.environ["SYMPTRACE_STAN"]), capture_output=True, check=True).stdout
        stan = json.loads(output.splitlines()[-1])
        report("visits400.csv: Stan", stan["seconds"], f"s (smallest bulk ESS {stan['min_bulk_ess']:.0f})")
        report("visits400.csv: ratio of ESS a second", ours / (stan["min_bulk_ess"] / stan["seconds"]), "times")


if __name__ == "__main__":
    main()
