"""What a user waits for, from a cold start, with the browser on the same cores."""

import statistics
import time

from benchmarks.timing import PAPERS, report, study_file, timed
from tests.support.running import Server, Visitor, chromium

_REDRAW = """async ([view, component, value]) => {
  const plot = document.querySelector(`[data-view='${view}'] .js-plotly-plot`);
  const drawn = new Promise((resolve) => plot.once("plotly_afterplot", resolve));
  const began = performance.now();
  dash_clientside.set_props(component, {value});
  await drawn;
  return (performance.now() - began) / 1000;
}"""
_LEVERS = {
    "EXACT": '["arms", 1, "shift", ""]',
    "MDS-UPDRS": '["arms", 1, "shift", "part3"]',
    "MACRO": '["arms", 1, "rate_ratio"]',
}


def redraw(user, name, view, component, values):
    seconds = []
    user.page.wait_for_selector(f"[data-view='{view}'] .js-plotly-plot .trace")
    for value in values:
        user.page.wait_for_timeout(400)
        seconds.append(user.page.evaluate(_REDRAW, [view, component, value]))
    report(f"{name}: median of {len(seconds)}", statistics.median(seconds), f"s; longest {max(seconds):.2f}")


def published_models(user):
    for fit in ("EXACT", "MDS-UPDRS"):
        with timed(f"{fit}: item explorer"):
            user.visit(f"/items?fit={fit}")
            user.figure("answers", "Likely answers")
        redraw(user, f"{fit}: its slider", "answers", "severity", range(10, 100, 12))
        user.visit(f"/short-forms?fit={fit}")
        redraw(
            user, f"{fit}: short form's slider", "short-form", "form-span", [[low, 100] for low in range(10, 80, 10)]
        )
        user.visit(f"/information?fit={fit}")
        redraw(user, f"{fit}: information's slider", "ranking", "percentile", range(10, 80, 10))
    for fit, path in _LEVERS.items():
        user.visit(f"/what-if?fit={fit}")
        values = [round((0.9 if fit == "MACRO" else -0.2) - 0.1 * step, 1) for step in (0, 1, 3, 4, 6)]
        redraw(user, f"{fit}: what-if slider", "expected", {"part": "slider", "path": path}, values)
        with timed(f"{fit}: first power curve"):
            user.press("Run the trials")
            user.page.wait_for_selector("[data-view='power'] .js-fill")
        if fit == "MACRO":
            with timed(f"{fit}: the rest of 500 trials"):
                user.sees("From 500 trials")
        else:
            user.press("Cancel")
            user.page.wait_for_timeout(1500)


def uploaded_study(user, path, name, with_checks):
    with timed(f"{name}: upload and preview"):
        user.upload(path)
        user.sees("Ready:")
    with timed(f"{name}: import and data report"):
        user.press("Import")
        user.page.wait_for_url("**/data?*")
        user.settle()
    with timed(f"{name}: the fit's form"):
        user.open("Fit a model")
        user.sees("Uses ")
    with timed(f"{name}: fit, from the click to the estimates"):
        user.fit()
        user.settle()
    seconds, pages = {}, user.pages()
    for title in pages[pages.index("Your workspace" if "Your workspace" in pages else "Guide") + 1 :]:
        if title != "Estimates" and (with_checks or title not in ("Predictive checks", "Exacerbations")):
            began = time.perf_counter()
            user.open(title)
            user.settle(title)
            seconds[title] = time.perf_counter() - began
    slowest = sorted(seconds, key=seconds.get, reverse=True)[:4]
    report(
        f"{name}: a page, median of {len(seconds)}",
        statistics.median(seconds.values()),
        "s; " + ", ".join(f"{title} {seconds[title]:.1f}" for title in slowest),
    )
    user.open("Report and export")
    with timed(f"{name}: report"):
        user.download(user.page.get_by_role("button", name="Download the report"))


def run(folder, scales, seed):
    with chromium() as browser:
        server = Server(folder / "cold", SYMPTRACE_KERNELS=str(folder))
        user, began = Visitor(browser, server, patience=600), time.perf_counter()
        with server:
            user.page.goto(server.url)
            user.sees("Open the example study")
            report("First page, from the command", time.perf_counter() - began)
            user.sees("Compiling the numerical kernels")
            user.page.get_by_text("Compiling the numerical kernels").wait_for(state="hidden")
            report("Kernels compiled, from the command", time.perf_counter() - began)
            user.page.wait_for_timeout(4000)
            published_models(user)
            for model in PAPERS:
                for scale in scales:
                    path = study_file(folder, model, scale, seed)
                    uploaded_study(user, path, f"{model} ×{scale:g}", with_checks=scale <= 1)
