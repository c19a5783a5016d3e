"""The diary model through the command and Python, on freshly seeded studies, and beside TMB."""

import secrets
import tempfile
from pathlib import Path

import modelcore
from benchmarks.timing import against_peer, command, report, report_command, timed
from modelcore.families.irt_markov.example import TRIAL_SPEC, example_trial
from tests.helpers import REFERENCE


def main():
    seed = secrets.randbelow(10**6)
    print("Seed", seed)
    with tempfile.TemporaryDirectory() as folder:
        report(
            "First command, which compiles the kernels",
            command(REFERENCE / "diary24.csv", SYMPTRACE_KERNELS=folder)["wall"],
        )
        command(REFERENCE / "diary24.csv")
        for subjects in (13, 127, 1270):
            data, path = modelcore.example(seed=seed, subjects=subjects), Path(folder, "diary.csv")
            data.to_frame().to_csv(path, index=False)
            report_command(f"{subjects} subjects, {data.answers:,} answers", path)

    data = modelcore.example(seed=seed)
    default = modelcore.fit(data)
    report("Python, default fit", default.seconds)
    with timed("Python, all checks with 1000 replicates, and residuals"):
        modelcore.predictive_checks(default, data)
        modelcore.residual_checks(default, data)
    variants = [modelcore.fit(data, spec) for spec in modelcore.ladder(default.spec, data) if spec != default.spec]
    extras = [
        {"correlated": True},
        {"covariates": ["age", "sex"]},
        {"items_from": "EXACT"},
        {"box_cox": True, "correlated": True},
    ]
    for fit in variants + [modelcore.fit(data, **settings) for settings in extras]:
        report(fit.spec.title, fit.seconds / default.seconds, "times the default")
    trial = example_trial(seed)
    report(
        "Trial with a gradual shift",
        modelcore.fit(trial, TRIAL_SPEC).seconds / modelcore.fit(trial).seconds,
        "times its default",
    )
    against_peer("diary24.csv", "diary", REFERENCE / "diary24.csv")


if __name__ == "__main__":
    main()
