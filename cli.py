"""The `symptrace` command."""

import argparse
import io
import json
import math
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import modelcore
from modelcore.api import kernels_are_compiled, make_spec, suited_model
from modelcore.base import Problem, refusal
from modelcore.data.event_columns import ROLES
from modelcore.data.mapping import BASELINES as BASELINE_CHOICES
from modelcore.data.mapping import MEDICATION, TIME_UNITS, Mapping
from modelcore.data.reading import read_paths
from modelcore.exchange import command
from modelcore.families import FAMILIES
from modelcore.families.irt_markov.met import MET_FORMS
from modelcore.families.rate_severity.hazards import BASELINES
from modelcore.families.rate_severity.model import RANDOM_EFFECTS
from modelcore.spreadsheets import to_csv
from modelcore.whatif import EXTRAPOLATED, MODEL_IS_TRUE


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="symptrace", description="Models of symptom diaries, clinic visits and exacerbations."
    )
    commands = parser.add_subparsers(dest="command")
    serve = commands.add_parser("serve", help="start the app (the default)")
    serve.add_argument("--host", default="127.0.0.1")
    serve.add_argument("--port", type=int, default=8050)

    fit = commands.add_parser("fit", help="fit a model and print its estimates")
    fit.add_argument("--model", choices=FAMILIES, help="default: the one that suits the data")
    fit.add_argument("--covariates", type=_names, metavar="A,B", help="used only when named")
    fit.add_argument("--spec", metavar="SPEC.json", help="any setting, in a file or inline; flags take precedence")
    fit.add_argument("--report", type=Path, metavar="REPORT.html", help="also write the report")
    fit.add_argument("--export", type=Path, metavar="FIT.json", help="also write the fit, without patient rows")
    fit.add_argument("--json", action="store_true", help="print one JSON object")
    diaries = fit.add_argument_group("irt-markov")
    diaries.add_argument("--met", choices=MET_FORMS, help="how long answers are remembered (default: linear in time)")
    visits = fit.add_argument_group("longitudinal-irt")
    visits.add_argument("--method", choices=("ml", "bayes"), help="maximum likelihood (the default), or MCMC")
    visits.add_argument("--parts", type=_names, metavar="A,B", help="the domains to fit, as in --parts part3")
    visits.add_argument("--interaction", action=argparse.BooleanOptionalAction, help="covariates change the slope")
    visits.add_argument("--random-slope", action=argparse.BooleanOptionalAction)
    visits.add_argument("--until", metavar="COL", help="leave out visits after this start of therapy")
    visits.add_argument("--seed", type=int)
    events = fit.add_argument_group("rate-severity")
    events.add_argument("--hazard", choices=BASELINES, help="the baseline hazard (default: weibull)")
    events.add_argument("--random", choices=RANDOM_EFFECTS, help="the random effects (default: joint)")
    events.add_argument("--severe", type=_names, metavar="A,B", help="the grades that count as severe")
    events.add_argument("--death-is-severe", action="store_true", default=None)
    inspect = commands.add_parser("inspect", help="show how files are read, and the data report")
    inspect.add_argument("--by", metavar="COL", help="a covariate that makes groups")
    inspect.add_argument("--save-mapping", type=Path, metavar="MAPPING.json", help="for --mapping")
    inspect.add_argument("--changes", type=Path, metavar="ROWS.csv", help="save the rows left out, merged or recoded")
    simulate = commands.add_parser("simulate", help="run the trials of a what-if scenario")
    simulate.add_argument("scenario", type=Path, metavar="SCENARIO.json", help="as the What if page exports it")
    simulate.add_argument("--trials", type=int, metavar="N")
    simulate.add_argument("--seed", type=int, metavar="S")
    simulate.add_argument("--workers", type=int, choices=range(1, 257), metavar="N", help="default: one for each core")
    simulate.add_argument("--json", action="store_true", help="print one JSON object")
    for reader in (fit, inspect):
        _add_reading_flags(reader)
    return parser


def _pair(text: str) -> tuple[str, str]:
    name, sign, value = text.partition("=")
    if not sign:
        raise argparse.ArgumentTypeError(f"“{text}” has no equals sign")
    return name.strip(), value.strip()


def _add_reading_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="text, Excel, SAS, SPSS, Stata or Parquet")
    reading = parser.add_argument_group("reading the files", "What is not given is recognised; '' is no such column.")
    reading.add_argument("--mapping", type=Path, metavar="MAPPING.json", help="saved settings; flags take precedence")
    for role in ("subject", "item_column", "score_column", "visit", "state", *ROLES):
        reading.add_argument(f"--{role.replace('_', '-')}", metavar="COL")
    for name, choices, words in (
        ("kind", ("questionnaire", "events"), None),
        ("layout", ("wide", "long"), None),
        ("time-unit", TIME_UNITS, None),
        ("baseline", BASELINE_CHOICES, "what counts as time 0"),
        ("medication", MEDICATION, "the examination to keep where there are ON and OFF rows"),
        ("repeats", ("first", "last", "drop"), "the row to keep at a repeated time"),
    ):
        reading.add_argument(f"--{name}", choices=choices, help=words)
    for name, words in (
        ("sheets", "of an Excel workbook"),
        ("items", None),
        ("reverse", "reverse-keyed items"),
        ("missing", "codes for no answer, as in --missing=-99,UR"),
    ):
        reading.add_argument(f"--{name}", type=_names, metavar="A,B", help=words)
    reading.add_argument("--instrument", metavar="NAME", help="EXACT, MDS-UPDRS or other")
    reading.add_argument("--score-range", type=int, nargs=2, metavar=("LOWEST", "HIGHEST"))
    reading.add_argument("--score-shift", type=int, metavar="N", help="added to every score")
    reading.add_argument("--recode", type=_pair, action="append", metavar="TEXT=SCORE")
    reading.add_argument("--where", type=_pair, action="append", metavar="COL=A,B", help="keep only these rows")
    reading.add_argument("--first-day", type=float, metavar="DAY")
    reading.add_argument("--last-day", type=float, metavar="DAY")
    reading.add_argument("--day-first", action=argparse.BooleanOptionalAction, help="the order in 01/02/2024")
    reading.add_argument("--decimal", choices=(".", ","), metavar="MARK")
    reading.add_argument("--exclude-invalid", action="store_true", default=None, help="leave out unusable events")


def _settings(path: Path | str | None) -> dict[str, Any]:
    try:
        settings = json.loads(str(path) if str(path).startswith("{") else Path(path).read_bytes()) if path else {}
    except (OSError, ValueError) as error:
        raise refusal(f"{path} cannot be read as JSON: {error}.", "Correct the file.") from error
    if not isinstance(settings, dict) or not isinstance(settings.get("data", {}), dict):
        raise refusal(f"{path} does not hold an object of settings.", 'Write one, such as {"met": "constant"}.')
    return settings


def _mapping(arguments: argparse.Namespace) -> dict[str, Any]:
    flags = {
        name: value for name, value in vars(arguments).items() if value is not None and name in Mapping.model_fields
    }
    where: dict[str, list[str]] = {}
    for name, values in flags.pop("where", ()):
        where.setdefault(name, []).extend(_names(values))
    flags |= ({"where": where} if where else {}) | ({"recode": dict(flags["recode"])} if "recode" in flags else {})
    return _settings(arguments.mapping) | flags


def _print_reading(data: Any) -> None:
    read_as = {name: value for name, value in data.about.mapping if value and isinstance(value, str) and name != "kind"}
    print("Read as", "; ".join(f"{name.replace('_', ' ')}: {value}" for name, value in read_as.items()))
    print(*data.about.notes, sep="\n")


def _save(path: Path, text: str) -> None:
    try:
        path.write_text(text, "utf-8", newline="")
    except OSError as error:
        raise refusal(f"{path} cannot be written: {error.strerror}.", "Check the path.") from error


def _inspect(arguments: argparse.Namespace) -> int:
    reading = read_paths(arguments.files, _mapping(arguments))
    data = reading.checked()
    tables = modelcore.data_report(data, arguments.by)
    print(data.summary)
    _print_reading(data)
    for name in ("summary", "items", "rates", "baseline"):
        if name in tables:
            print(
                "\n"
                + tables[name].to_string(index=False, header=name != "summary", float_format="{:.3g}".format, na_rep="")
            )
    if arguments.save_mapping:
        _save(arguments.save_mapping, data.about.mapping.model_dump_json(indent=2, exclude_defaults=True))
    if arguments.changes:
        _save(arguments.changes, to_csv(reading.changed_rows()))
    return 0


def _report(fit: modelcore.Fit, data: Any, files: list[str]) -> str:
    from components.report import Source, check_settings, report  # slow to import

    checks = modelcore.predictive_checks(fit, data, **dict(check_settings(fit))) if fit.converged else None
    line = command(fit.spec, data.about.mapping, [Path(file).name for file in files], with_subjects=False)
    return report(fit, fit.spec.title, data, checks, Source.of(line, [Path(file).read_bytes() for file in files]))


def _fit(arguments: argparse.Namespace) -> int:
    given = {name: value for name, value in vars(arguments).items() if value is not None}
    settings = _settings(arguments.spec)
    mapping = settings.pop("data", {}) | _mapping(arguments)
    if isinstance(domains := settings.get("domains"), dict) and all(isinstance(own, list) for own in domains.values()):
        mapping.setdefault("items", [item for own in domains.values() for item in own])
    if model := given.get("model", settings.get("model")):
        mapping.setdefault("kind", "events" if model == "rate-severity" else "questionnaire")
    data = modelcore.read(*arguments.files, **mapping)
    flags = {name: given[name] for family in FAMILIES.values() for name in family.spec.model_fields if name in given}
    spec = make_spec(
        {"model": suited_model(data)} | settings | {name: flags[name] for name in flags if name != "items"}
    )
    if not kernels_are_compiled([spec.model]):
        print("Compiling the numerical kernels. This happens once.", file=sys.stderr)
    fit = modelcore.fit(data, spec)
    table = fit.table()
    if arguments.export:
        _save(arguments.export, modelcore.export_fit(fit))
    if arguments.report:
        _save(arguments.report, _report(fit, data, arguments.files))
    if not arguments.json:
        print(f"{fit.spec.title}: {fit.study.size}, {fit.seconds:.2f} s")
        _print_reading(data)
        print(*fit.study.notes, sep="\n")
        print(f"\nOFV {fit.ofv:.2f}   AIC {fit.aic:.2f}   BIC {fit.bic:.2f}\n")
        print(table.drop(columns="meaning").to_string(float_format="{:.4g}".format, na_rep="", index_names=False), "\n")
        print(*(f"[{check.status}] {check.name}: {check.message}" for check in fit.checks), sep="\n")
        return 0

    findings = [f"{check.name}: {check.message}" for check in fit.checks if check.status != "ok"]
    print(*data.about.notes, *fit.study.notes, *findings, sep="\n", file=sys.stderr)
    parameters = {
        name: {key: value if math.isfinite(value) else None for key, value in row.items()}
        for name, row in table[["estimate", "se", "lower", "upper"]].iterrows()
    }
    summary = {"loglik": fit.loglik, "converged": fit.converged, "subjects": fit.study.subjects, "seconds": fit.seconds}
    print(json.dumps(summary | {"parameters": parameters}))
    return 0


def _simulate(arguments: argparse.Namespace) -> int:
    flags = {name: value for name in ("trials", "seed") if (value := getattr(arguments, name)) is not None}
    case = modelcore.what_if(_settings(arguments.scenario), **flags)
    scenario, began = case.scenario, time.perf_counter()
    tables = case.power(
        arguments.workers, lambda message, _: print(message, end="\r", file=sys.stderr) if sys.stderr.isatty() else None
    )
    summary, notes = tables["summary"], [*case.cautions, EXTRAPOLATED.format(scenario.patients), MODEL_IS_TRUE]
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
        return 0
    primary = summary[summary["arm"] == scenario.primary_arm].set_index("analysis")
    rates = {name: primary[name].to_dict() for name in ("power", "type_one", "assurance") if name in primary}
    details = {name: json.loads(own.to_json(orient="records")) for name, own in tables.items()}
    about = {"trials": scenario.trials, "seed": scenario.seed, "seconds": time.perf_counter() - began, "notes": notes}
    print(json.dumps(rates | about | details))
    return 0


def _with_flag(problem: Problem) -> str:
    return f"{problem} (--{problem.setting.replace('_', '-')})" if problem.setting else str(problem)


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if not words or words[0].startswith(("--host", "--port")):
        words.insert(0, "serve")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a console may lack a column name's letters
    arguments = _parser().parse_args(words)
    try:
        if arguments.command != "serve":
            return {"fit": _fit, "inspect": _inspect, "simulate": _simulate}[arguments.command](arguments)
        from app import serve  # the web stack is slow to import, and a fit does not need it

        serve(arguments.host, arguments.port)
    except modelcore.InputError as error:
        print(*map(_with_flag, error.problems), sep="\n", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
