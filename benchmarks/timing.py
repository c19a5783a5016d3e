"""What the benchmarks share."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager

import modelcore
from modelcore.families.rate_severity.published import SPEC
from tests.helpers import ROOT

PAPERS = {"irt-markov": 127, "longitudinal-irt": 3573, "rate-severity": 1107}
SPECS = {
    "irt-markov": {},
    "longitudinal-irt": {"covariates": ["hy2"]},
    "rate-severity": SPEC.model_dump(exclude_defaults=True),
}


def report(name, value, unit="s"):
    print(f"{name:<72}{value:>10,.2f} {unit}", flush=True)


@contextmanager
def timed(name):
    began = time.perf_counter()
    yield
    report(name, time.perf_counter() - began)


def study_file(folder, model, scale, seed):
    """A simulated study of that multiple of the paper's size."""
    if not (path := folder / f"{model} x{scale:g}.csv").exists():
        modelcore.example(model, seed=seed, subjects=round(scale * PAPERS[model])).to_frame().to_csv(path, index=False)
    return path


def command(*words):
    """`symptrace` in a process of its own: its JSON, with the wall time and the largest process's peak memory."""
    began = time.perf_counter()
    line = [sys.executable, "cli.py", *map(str, words), "--json"]
    process = subprocess.Popen(line, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    result = json.load(process.stdout)
    usage = os.wait4(process.pid, 0)[2]
    return result | {"wall": time.perf_counter() - began, "megabytes": usage.ru_maxrss / 1024}
