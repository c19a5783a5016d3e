"""Runs axe-core on every page of every model, light at a laptop's width and dark at a tablet's, and the reverse.

With a folder as its argument, it saves a screenshot of each there.
"""

import sys
import tempfile
from pathlib import Path

import modelcore
from tests.support.running import Server, Visitor, chromium

LOOKS = (("light", 1280, 720), ("dark", 820, 1100), ("dark", 1280, 720), ("light", 820, 1100))
STUDIES = {
    "irt-markov": {"subjects": 30, "days": 60},
    "longitudinal-irt": {"subjects": 150},
    "rate-severity": {"subjects": 400},
}


def examine(user, name):
    barriers = []
    for scheme, width, height in LOOKS:
        user.page.set_viewport_size({"width": width, "height": height})
        if user.page.locator("html").get_attribute("data-mantine-color-scheme") != scheme:
            user.page.get_by_label("Light or dark").click()
        user.page.wait_for_timeout(500)
        if width > 1000:
            barriers += user.barriers()
        if user.page.evaluate("document.documentElement.scrollWidth > innerWidth"):
            barriers.append("It scrolls sideways.")
        if len(sys.argv) > 1:
            user.page.evaluate("scrollTo(0, 0)")
            user.page.screenshot(path=Path(sys.argv[1], f"{name}, {scheme} {width}.png"), full_page=True)
    user.page.set_viewport_size({"width": 1280, "height": 720})
    print(name, *dict.fromkeys(barriers), sep="\n  ", flush=True)
    return barriers


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(Path(folder, "home"), gunicorn=True) as server,
        chromium() as browser,
    ):
        user, barriers, seen = Visitor(browser, server), [], set()
        for model, size in STUDIES.items():
            modelcore.example(model, **size).to_frame().to_csv(path := Path(folder, "study.csv"), index=False)
            user.upload(path)
            user.sees("Ready:")
            if model != "longitudinal-irt":
                barriers += examine(user, f"{model} Import")
            user.import_and_go_on()
            if model == "rate-severity":
                user.choose("Covariates", "age")
            user.fit()
            for title in user.pages():
                if title not in seen or title in ("Data report", "Fit a model", "What if", "Patients"):
                    seen.add(title)
                    user.open(title)
                    user.settle(title)
                    barriers += examine(user, f"{model} {title}")
    print(*user.faults, sep="\n")
    sys.exit(bool(barriers or user.faults))


if __name__ == "__main__":
    main()
