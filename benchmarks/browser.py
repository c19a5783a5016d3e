"""What a user waits for, from a cold start, with the browser on the same cores."""

import secrets
import statistics
import tempfile
import time
from pathlib import Path

import modelcore
from benchmarks.timing import report, timed
from tests.running import Server, Visitor, chromium

_REDRAW = """async ([view, action]) => {
  const plot = document.querySelector(`[data-view='${view}'] .js-plotly-plot`);
  const drawn = new Promise((resolve) => plot.once("plotly_afterplot", resolve));
  const began = performance.now();
  eval(action);
  await drawn;
  return (performance.now() - began) / 1000;
}"""


def redraw(user, name, view, component, values):
    seconds = []
    for value in values:
        user.page.wait_for_timeout(500)
        seconds.append(
            user.page.evaluate(_REDRAW, [view, f"dash_clientside.set_props({component!r}, {{value: {value!r}}})"])
        )
    report(f"Redraw, {name}, median of {len(seconds)}", statistics.median(seconds))


def diary(user, folder):
    modelcore.example(seed=secrets.randbelow(10**6)).to_frame().to_csv(folder / "diary.csv", index=False)
    with timed("Upload and preview of a year of diaries"):
        user.upload(folder / "diary.csv")
        user.sees("Ready:")
    with timed("Import"):
        user.import_and_go_on()
        user.sees("Uses 127")
    with timed("Fit, from the click to the estimates"):
        user.fit()
        user.sees("met_start")
    user.open("Item curves")
    user.figure("curves", "Score 1")
    redraw(user, "item", "curves", "curves-item", [f"item{number}" for number in range(2, 9)])
    user.open("Information")
    user.figure("ranking", "Typical")
    redraw(user, "percentile", "ranking", "percentile", range(10, 80, 10))
    with timed("All checks with 1000 replicates"):
        with timed("Their first bands"):
            user.open("Predictive checks")
            user.page.wait_for_selector("[data-view='vpc'] .js-fill")
        user.page.wait_for_selector(".job", state="detached")
    with timed("Residuals"):
        user.open("Residuals")
        user.page.wait_for_selector("[data-view='residuals'] .hm")


def main():
    with tempfile.TemporaryDirectory() as name, chromium() as browser:
        folder, began = Path(name), time.perf_counter()
        with Server(folder / "home", SYMPTRACE_KERNELS=name) as server:
            user = Visitor(browser, server)
            user.page.goto(server.url)
            user.sees("Open the example study")
            report("First page, from the command", time.perf_counter() - began)
            user.sees("Compiling the numerical kernels")
            user.page.get_by_text("Compiling the numerical kernels").wait_for(state="hidden")
            report("Kernels compiled, from the command", time.perf_counter() - began)
            user.page.wait_for_timeout(3000)
            diary(user, folder)


if __name__ == "__main__":
    main()
