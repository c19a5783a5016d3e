"""`symptrace simulate`."""

import argparse
import json
import sys
import time
from pathlib import Path
from typing import Any

import modelcore
from commands.files import read_json
from modelcore.api.what_if import EXTRAPOLATED, MODEL_IS_TRUE, WhatIf
from modelcore.common.compiled import cores
from modelcore.common.types import Progress
from modelcore.common.words import counted
from workspace.durations import Pace, expected_seconds, in_words
from workspace.settings import read_settings


def register(commands: Any) -> None:
    simulate = commands.add_parser("simulate", help="run the trials of a what-if scenario")
    simulate.add_argument("scenario", type=Path, metavar="SCENARIO.json", help="as the What if page exports it")
    simulate.add_argument("--trials", type=int, metavar="N")
    simulate.add_argument("--seed", type=int, metavar="S")
    simulate.add_argument("--workers", type=int, choices=range(1, 257), metavar="N", help="default: one for each core")
    simulate.add_argument("--json", action="store_true", help="print one JSON object")
    simulate.set_defaults(run=_simulate)


def _announce(case: WhatIf, workers: int) -> Progress:
    """Says how long the trials should take, or refuses them. A terminal is then told how far they are."""
    count = case.scenario.all_trials
    expected = expected_seconds(count, case.design.per_second, workers)
    pace = Pace(read_settings(), time.monotonic(), expected)
    print(f"Expected time: about {in_words(expected)} for {counted(count, 'trial')}.", file=sys.stderr)

    def report(message: str, share: float | None) -> None:
        pace.advance(share or 0, now := time.monotonic())
        pace.check(now)
        if sys.stderr.isatty():
            print(pace.with_time_left(message).ljust(60), end="\n" if share == 1 else "\r", file=sys.stderr)

    return report


def _simulate(arguments: argparse.Namespace) -> None:
    flags = {name: value for name in ("trials", "seed") if (value := getattr(arguments, name)) is not None}
    case = modelcore.what_if(read_json(arguments.scenario), **flags)
    scenario, began = case.scenario, time.perf_counter()
    tables = case.power(arguments.workers, _announce(case, min(arguments.workers or cores(), cores())))
    summary = tables["summary"]
    notes = [*case.cautions, EXTRAPOLATED.format(scenario.patients), MODEL_IS_TRUE]
    if not arguments.json:
        print(
            f"{scenario.name}: {scenario.trials:,} simulated trials of {scenario.patients:,} patients, seed "
            f"{scenario.seed}\n"
        )
        shown = (
            summary.set_index(["analysis", "arm"])
            .drop(columns="title")
            .map(lambda cell: cell if isinstance(cell, str) else f"{cell:.4g}")
        )
        print(shown.T.replace("nan", "").to_string(), "", *notes, sep="\n")
        return
    primary = summary[summary["arm"] == scenario.primary_arm].set_index("analysis")
    rates = {name: primary[name].to_dict() for name in ("power", "type_one", "assurance") if name in primary}
    details = {name: json.loads(table.to_json(orient="records")) for name, table in tables.items()}
    about = {"trials": scenario.trials, "seed": scenario.seed, "seconds": time.perf_counter() - began, "notes": notes}
    print(json.dumps(rates | about | details))
