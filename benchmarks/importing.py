"""A long CDISC file of 5.6 million rows: beside pyarrow's plain read, through the command, and in the browser."""

import statistics
import subprocess
import sys
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np
import pyarrow.csv

import modelcore
from benchmarks.timing import report, timed
from tests.support.helpers import ROOT
from tests.support.layouts import cdisc
from tests.support.running import Server, Visitor, chromium

ROWS = 5_600_000


def median_of_three(function):
    seconds = []
    for _ in range(3):
        began = time.perf_counter()
        function()
        seconds.append(time.perf_counter() - began)
    return statistics.median(seconds)


def waits_for_a_page(url, stop):
    waits = []
    while not stop.wait(0.1):
        began = time.perf_counter()
        urllib.request.urlopen(f"{url}/_dash-layout").read()
        waits.append(time.perf_counter() - began)
    return waits


def in_the_browser(path):
    with Server(path.parent / "home") as server, chromium() as browser, ThreadPoolExecutor() as pool:
        user, stop = Visitor(browser, server), Event()
        user.page.goto(server.url)
        user.press("Open the example trial")  # the workers are up once this is ready
        user.sees("Uses ")
        waits = pool.submit(waits_for_a_page, server.url, stop)
        try:
            with timed("Browser, upload"):
                user.upload(path)
                user.page.wait_for_url("**/import?*")
            with timed("Browser, from the upload to the preview"):
                user.sees("Ready:")
            with timed("Browser, from Import to the data report"):
                user.press("Import")
                user.figure("totals", "Total score")
        finally:
            stop.set()
        report("Another request meanwhile, 95th percentile", np.percentile(waits.result(), 95))
        report("Another request meanwhile, longest", max(waits.result()))


def run(folder, scales, seed):
    path = folder / "qs.csv"
    cdisc(modelcore.example(seed=seed, subjects=1400).to_frame()).head(ROWS).to_csv(path, index=False)
    report("The file", path.stat().st_size / 2**20, "MB")
    assert modelcore.read(path).answers == ROWS
    plain = median_of_three(lambda: pyarrow.csv.read_csv(path))
    report("pyarrow.csv.read_csv, median of 3", plain, f"s; the target is {3 * plain + 2:.2f}")
    report("modelcore.read, median of 3", median_of_three(lambda: modelcore.read(path)))
    with timed("Command, with the data report"):
        subprocess.run([sys.executable, "cli.py", "inspect", path], cwd=ROOT, check=True, capture_output=True)
    in_the_browser(path)
