"""The reference cohorts, beside the peers that SYMPTRACE_PEER and SYMPTRACE_STAN name."""

import json
import os
import shlex
import statistics
import subprocess
import tempfile
from pathlib import Path

import pandas as pd

import modelcore
from benchmarks.timing import command, report
from tests.support.helpers import REFERENCE

EVENT_COVARIATES = "treated,male,age10,smoker,oxygen,hospital,fev1,sgrq10"


def last_line_of(*words):
    return json.loads(subprocess.run(words, capture_output=True, text=True, check=True).stdout.strip().splitlines()[-1])


def against_peer(kind, cohort, *words):
    """SYMPTRACE_PEER takes a kind, a file and a build folder. SYMPTRACE_PEER_KINDS can narrow the kinds."""
    ours = statistics.median(command("fit", *words)["seconds"] for _ in range(5))
    report(f"{kind}: Symptrace, median of 5", ours)
    if "SYMPTRACE_PEER" in os.environ and kind in os.environ.get("SYMPTRACE_PEER_KINDS", kind):
        (build := Path(tempfile.gettempdir(), "symptrace-peer-build")).mkdir(exist_ok=True)
        theirs = last_line_of(*shlex.split(os.environ["SYMPTRACE_PEER"]), kind, cohort, build)
        report(
            f"{kind}: {theirs['peer']}",
            theirs["seconds_with_se"],
            f"s; {theirs['seconds_with_se'] / ours:,.1f} times ours",
        )


def run(folder, scales, seed):
    diary, visits, events = (REFERENCE / name for name in ("diary24.csv", "visits400.csv", "events1107.csv"))
    rows = pd.read_csv(visits).filter(regex="^NP3")
    rows.rename_axis("id").to_csv(folder / "part3.csv")
    against_peer("events", events, events, "--covariates", EVENT_COVARIATES)
    against_peer("visits", visits, visits, "--covariates", "hy2")
    against_peer("mirt", visits, folder / "part3.csv")
    against_peer("diary", diary, diary)
    fit = modelcore.fit(modelcore.read(visits), covariates=["hy2"], method="bayes", seed=seed)
    ours = fit.table(derived=False)["ess"].min()
    report("MCMC: Symptrace", fit.seconds, f"s; smallest bulk ESS {ours:,.0f}")
    if "SYMPTRACE_STAN" in os.environ:
        theirs = last_line_of(*shlex.split(os.environ["SYMPTRACE_STAN"]))
        ratio = ours / fit.seconds / (theirs["min_bulk_ess"] / theirs["seconds"])
        report(
            "MCMC: Stan",
            theirs["seconds"],
            f"s; smallest bulk ESS {theirs['min_bulk_ess']:,.0f}; our ESS a second is {ratio:,.0f} times",
        )
