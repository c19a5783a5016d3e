"""The `symptrace` command."""

import argparse
import io
import json
import math
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import modelcore
from modelcore.api import kernels_are_compiled, make_spec, suited_model
from modelcore.base import Problem, refusal
from modelcore.data.event_columns import ROLES
from modelcore.data.mapping import TIME_UNITS, Mapping
from modelcore.families import FAMILIES
from modelcore.families.irt_markov.met import MET_FORMS
from modelcore.families.rate_severity.hazards import BASELINES
from modelcore.families.rate_severity.model import RANDOM_EFFECTS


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
    fit.add_argument(
        "files", nargs="+", metavar="FILE", help="CSV; several with the same columns, or events and subjects"
    )
    fit.add_argument("--model", choices=FAMILIES, help="default: the one that suits the data")
    fit.add_argument("--covariates", type=_names, metavar="A,B", help="used only when named")
    fit.add_argument("--spec", type=Path, metavar="SPEC.json", help="any model setting; flags take precedence")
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
    for role in ROLES[1:]:
        events.add_argument(f"--{role.replace('_', '-')}", metavar="COL", help="recognised if absent; '' for none")
    events.add_argument("--exclude-invalid", action="store_true", default=None, help="leave out unusable rows")
    reading = fit.add_argument_group("reading the file", "What is not given is recognised from the file.")
    reading.add_argument("--subject", metavar="COL")
    reading.add_argument("--time", metavar="COL")
    reading.add_argument("--time-unit", choices=TIME_UNITS)
    reading.add_argument("--baseline", choices=("zero", "day_one", "first_answer"), help="what counts as time 0")
    reading.add_argument("--items", type=_names, metavar="A,B")
    reading.add_argument("--instrument", metavar="NAME", help="EXACT, MDS-UPDRS or other")
    reading.add_argument("--missing", type=_names, metavar="A,B", help="codes for no answer, as in --missing=-99,UR")
    reading.add_argument("--score-range", type=int, nargs=2, metavar=("LOWEST", "HIGHEST"))
    reading.add_argument("--score-shift", type=int, metavar="N", help="added to every score")
    reading.add_argument("--repeats", choices=("first", "last", "drop"), help="the row to keep at a repeated time")
    reading.add_argument("--day-first", action=argparse.BooleanOptionalAction, help="the order in 01/02/2024")
    reading.add_argument("--decimal", choices=(".", ","), metavar="MARK")
    return parser


def _settings(path: Path | None) -> dict[str, Any]:
    try:
        settings = json.loads(path.read_bytes()) if path else {}
    except (OSError, ValueError) as error:
        raise refusal(f"{path} cannot be read as JSON: {error}.", "Correct the file.") from error
    if not isinstance(settings, dict) or not isinstance(settings.get("data", {}), dict):
        raise refusal(f"{path} does not hold an object of settings.", 'Write one, such as {"met": "constant"}.')
    return settings


def _fit(arguments: argparse.Namespace) -> int:
    given = {name: value for name, value in vars(arguments).items() if value is not None}
    settings = _settings(arguments.spec)
    mapping = settings.pop("data", {}) | {name: given[name] for name in Mapping.model_fields if name in given}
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
    if not arguments.json:
        study, used = fit.study, data.about.mapping
        print(f"{fit.spec.title}: {study.size}, {fit.seconds:.2f} s")
        read_as = {name: value for name, value in used if value and isinstance(value, str) and name != "kind"}
        print("Read as", "; ".join(f"{name.replace('_', ' ')}: {value}" for name, value in read_as.items()))
        print(*data.about.notes, *study.notes, sep="\n")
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
        if arguments.command == "fit":
            return _fit(arguments)
        from app import serve  # the web stack is slow to import, and a fit does not need it

        serve(arguments.host, arguments.port)
    except modelcore.InputError as error:
        print(*map(_with_flag, error.problems), sep="\n", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
