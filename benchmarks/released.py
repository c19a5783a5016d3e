"""The same fits with this checkout and with another, such as the last release: log-likelihoods, estimates and times.

The other needs an environment of its own, from `uv sync` there. The two take turns, so both meet the same load.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

import pandas as pd

import modelcore

ROOT = Path(__file__).parents[1]
REFERENCE = ROOT / "tests" / "reference"
EVENT_COVARIATES = ["treated", "male", "age10", "smoker", "oxygen", "hospital", "fev1", "sgrq10"]
SLOWEST = 1.1


def reference(name):
    return lambda: modelcore.read(REFERENCE / f"{name}.csv")


def example(model, **options):
    return lambda: modelcore.example(model, **options)


def one_visit_each():
    return modelcore.read(pd.read_csv(REFERENCE / "visits400.csv").filter(like="NP3").reset_index(names="id"))


FITS = {
    "diary24": (reference("diary24"), {}),
    "diary24, Box-Cox and correlated": (reference("diary24"), {"box_cox": True, "correlated": True}),
    "diary24, no Markov elements": (reference("diary24"), {"met": "none"}),
    "three arms, gradual onset": (
        lambda: modelcore.read(ROOT / "tests" / "inputs" / "three_arms.csv"),
        {"treatment": {"arm": "arm", "gradual": True}},
    ),
    "diary, borrowed items": (example("irt-markov", subjects=60, days=84), {"items_from": "EXACT"}),
    "diary, the paper's size": (example("irt-markov"), {}),
    "visits400": (reference("visits400"), {"covariates": ["hy2"]}),
    "visits400, part 3": (reference("visits400"), {"covariates": ["hy2"], "parts": ["part3"]}),
    "visits400, borrowed items": (reference("visits400"), {"items_from": "MDS-UPDRS"}),
    "one visit each": (one_visit_each, {}),
    "visits, the paper's size": (example("longitudinal-irt"), {"covariates": ["hy2"]}),
    "events1107": (reference("events1107"), {"covariates": EVENT_COVARIATES}),
    "events1107, lognormal": (reference("events1107"), {"covariates": EVENT_COVARIATES, "hazard": "lognormal"}),
    "events, 200 subjects": (example("rate-severity", subjects=200), {"treatment": "treated"}),
    "events, 20,000 subjects": (example("rate-severity", subjects=20_000), {"covariates": ["treated", "age", "fev1"]}),
}


def serve():
    """Fits what each line of the input names, and answers with a line of JSON."""
    datasets = {}
    for name in map(str.strip, sys.stdin):
        make, settings = FITS[name]
        if name not in datasets:
            datasets = {name: make()}
        fit = modelcore.fit(datasets[name], **settings)
        errors = [fit.covariance[index][index] ** 0.5 for index in range(len(fit.values))]
        figures = {"seconds": fit.seconds, "loglik": fit.loglik, "values": fit.values}
        print(json.dumps(figures | {"errors": dict(zip(fit.values, errors, strict=True))}), flush=True)


def fitted(process, name):
    print(name, file=process.stdin, flush=True)
    return json.loads(process.stdout.readline())


def side_by_side(processes, name, seconds):
    runs = [[fitted(process, name) for process in processes] for _ in range(3)]
    while sum(run["seconds"] for pair in runs for run in pair) < seconds:
        runs.append([fitted(process, name) for process in processes])
    here, there = pd.DataFrame([[run["seconds"] for run in pair] for pair in runs[1:]]).median()
    ours, theirs = runs[0]
    moves = (pd.Series(ours["values"]) - pd.Series(theirs["values"])).abs() / pd.Series(
        theirs["errors"]
    )  # 0 at a boundary
    return {
        "seconds": here,
        "there": there,
        "ratio": here / there,
        "loglik_moved": abs(ours["loglik"] - theirs["loglik"]),
        "estimates_moved_in_se": moves[moves < float("inf")].max(),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path, help="the other checkout")
    parser.add_argument("--only", default="", help="the fits whose names hold this")
    parser.add_argument("--seconds", type=float, default=6, help="spent on each fit, at least")
    arguments = parser.parse_args()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command = ["-c", f"import runpy; runpy.run_path({__file__!r})['serve']()"]
    with (
        subprocess.Popen([sys.executable, *command], cwd=ROOT, **pipes) as ours,
        subprocess.Popen([arguments.other / ".venv/bin/python", *command], cwd=arguments.other, **pipes) as theirs,
    ):
        rows = {name: side_by_side([ours, theirs], name, arguments.seconds) for name in FITS if arguments.only in name}
    table = pd.DataFrame(rows).T
    print(table.to_string(float_format="{:.3g}".format))
    if slower := list(table.index[table["ratio"] > SLOWEST]):
        raise SystemExit(f"More than 10% slower: {'; '.join(slower)}")


if __name__ == "__main__":
    main()
