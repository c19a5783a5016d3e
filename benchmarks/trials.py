"""500 what-if trials of 200 patients, by the command."""

from benchmarks.timing import command, report
from tests.support.helpers import ROOT


def run(folder, scales, seed):
    for name, trials in (("exacerbations", 500), ("exacerbations", 1500), ("updrs", 500), ("exact", 500)):
        result = command("simulate", ROOT / "docs" / "scenarios" / f"{name}.json", "--trials", trials, "--seed", seed)
        report(f"{name}.json, {trials} trials", result["wall"], f"s; {result['megabytes']:,.0f} MB")
