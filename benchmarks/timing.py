"""What the benchmarks share."""

import json
import os
import resource
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from tests.helpers import ROOT


def report(name, value, unit="s"):
    print(f"{name:<58}{value:>10,.2f} {unit}", flush=True)


@contextmanager
def timed(name):
    began = time.perf_counter()
    yield
    report(name, time.perf_counter() - began)


def command(path, *flags, **environment):
    """`symptrace fit` in a process of its own: its JSON, with the wall time and peak memory added."""
    began = time.perf_counter()
    words = [sys.executable, "cli.py", "fit", str(path), "--json", *flags]
    process = subprocess.Popen(
        words, cwd=ROOT, env=os.environ | environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    )
    result = json.load(process.stdout)
    usage = os.wait4(process.pid, 0)[2]
    return result | {"wall": time.perf_counter() - began, "megabytes": usage.ru_maxrss / 1024}


def report_command(name, path, *flags):
    result = command(path, *flags)
    for key, unit in (("seconds", "s fitting"), ("wall", "s in all"), ("megabytes", "MB")):
        report(f"Command, {name}", result[key], unit)


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def median_seconds(path, *flags):
    return statistics.median(command(path, *flags)["seconds"] for _ in range(5))


def peer(kind, path):
    """A peer's JSON. SYMPTRACE_PEER is a command that takes a kind, a file and a build folder; None without it."""
    if "SYMPTRACE_PEER" not in os.environ:
        return None
    build = Path(tempfile.gettempdir(), "symptrace-peer-build")
    build.mkdir(exist_ok=True)
    output = subprocess.run(
        [*shlex.split(os.environ["SYMPTRACE_PEER"]), kind, path, build], capture_output=True, text=True, check=True
    )
    return json.loads(output.stdout.strip().splitlines()[-1])


def against_peer(name, kind, path, *flags):
    ours = median_seconds(path, *flags)
    report(f"{name}: Symptrace, median of 5", ours)
    if theirs := peer(kind, path):
        report(f"{name}: {theirs['peer']}", theirs["seconds_with_se"])
        report(f"{name}: ratio", theirs["seconds_with_se"] / ours, "times")
