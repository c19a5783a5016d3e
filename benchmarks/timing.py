"""What the benchmarks share."""

import json
import re
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

import modelcore
from modelcore.families.rate_severity.published import SPEC
from tests.support.helpers import ROOT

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


class TreeMemory:
    """The peak memory in MB of a process together with its children."""

    def __init__(self, process=None):
        self._process, self._done, self.peak = process or psutil.Process(), threading.Event(), 0

    def __enter__(self):
        threading.Thread(target=self._watch).start()
        return self

    def __exit__(self, *_):
        self._done.set()

    def _watch(self):
        while not self._done.wait(0.2):
            with suppress(psutil.Error, OSError, TypeError):  # one of them has just ended
                tree = [self._process, *self._process.children(recursive=True)]
                together = sum(process.memory_info().rss for process in tree) / 2**20
                self.peak = max(self.peak, together, peak_megabytes(self._process.pid))


def command(*words):
    """`symptrace` in a process of its own: its JSON, with the wall time and the peak memory."""
    began = time.perf_counter()
    line = [sys.executable, "cli.py", *map(str, words), "--json"]
    process = psutil.Popen(line, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    with TreeMemory(process) as memory:
        result = json.loads(process.communicate()[0])
    return result | {"wall": time.perf_counter() - began, "megabytes": memory.peak}


def peak_megabytes(process="self"):
    """Linux only. `getrusage` would count the parent's peak too."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[1]) / 1024
