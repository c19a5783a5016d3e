"""`symptrace simulate`."""

import argparse
import json
import sys
import time
from pathlib import Path
from typing import Any

import modelcore
from commands.files import read_json
from modelcore.whatif import EXTRAPOLATED, MODEL_IS_TRUE


def register(commands: Any) -> None:
    simulate = commands.add_parser("simulate", help="run the trials of a what-if scenario")
    simulate.add_argument("scenario", type=Path, metavar="SCENARIO.json", help="as the What if page exports it")
    simulate.add_argument("--trials", type=int, metavar="N")
    simulate.add_argument("--seed", type=int, metavar="S")
    simulate.add_argument("--workers", type=int, choices=range(1, 257), metavar="N", help="default: one for each core")
    simulate.add_argument("--json", action="store_true", help="print one JSON object")
    simulate.set_defaults(run=_simulate)


def _simulate(arguments: argparse.Namespace) -> None:
    flags = {name: value for name in ("trials", "seed") if (value := getattr(arguments, name)) is not None}
    case = modelcore.what_if(read_json(arguments.scenario), **flags)
    scenario, began = case.scenario, time.perf_counter()
    tables = case.power(
        arguments.workers, lambda message, _: print(message, end="\r", file=sys.stderr) if sys.stderr.isatty() else None
    )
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
    details = {name: json.loads(own.to_json(orient="records")) for name, own in tables.items()}
    about = {"trials": scenario.trials, "seed": scenario.seed, "seconds": time.perf_counter() - began, "notes": notes}
    print(json.dumps(rates | about | details))
