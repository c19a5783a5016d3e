"""The rate-severity model from the paper's size to 100,000 patients, and beside TMB."""

import secrets
import tempfile
from pathlib import Path

import modelcore
from benchmarks.timing import against_peer, report_command, timed
from modelcore.families.rate_severity.example import SPEC
from tests.helpers import REFERENCE


def main():
    seed = secrets.randbelow(10**6)
    print("Seed", seed)
    with tempfile.TemporaryDirectory() as folder:
        for subjects in (1107, 10_000, 100_000):
            path = Path(folder, "events.csv")
            modelcore.example("rate-severity", seed=seed, subjects=subjects).to_frame().to_csv(path, index=False)
            report_command(f"{subjects:,} subjects", path, "--covariates", ",".join(SPEC.covariates))
    data = modelcore.example("rate-severity", seed=seed)
    fit = modelcore.fit(data, SPEC)
    with timed("Python, all checks with 1000 replicates"):
        modelcore.predictive_checks(fit, data, stratify="treated")
    with timed("Python, all 20 variants"):
        modelcore.compare([modelcore.fit(data, spec) for spec in modelcore.ladder(SPEC, data)])
    covariates = "treated,male,age10,smoker,oxygen,hospital,fev1,sgrq10"
    against_peer("events1107.csv", "events", REFERENCE / "events1107.csv", "--covariates", covariates)


if __name__ == "__main__":
    main()
