"""`symptrace fit`."""

import argparse
import json
import math
import sys
from pathlib import Path
from typing import Any

import modelcore
from commands.files import names, read_json, save
from commands.reading import add_reading_flags, mapping_of, print_reading
from modelcore.api.exchange import command
from modelcore.api.fitting import kernels_are_compiled, make_spec, suited_model
from modelcore.families import FAMILIES
from modelcore.families.irt_markov.met import MET_FORMS
from modelcore.families.rate_severity.hazards import BASELINES
from modelcore.families.rate_severity.model import RANDOM_EFFECTS


def register(commands: Any) -> None:
    fit = commands.add_parser("fit", help="fit a model and print its estimates")
    fit.add_argument("--model", choices=FAMILIES, help="default: the one that suits the data")
    fit.add_argument("--covariates", type=names, metavar="A,B", help="used only when named")
    fit.add_argument("--control", metavar="ARM", help="the control arm, if its name does not show it")
    fit.add_argument("--spec", metavar="SPEC.json", help="any setting, in a file or inline; flags take precedence")
    fit.add_argument("--report", type=Path, metavar="REPORT.html", help="also write the report")
    fit.add_argument("--export", type=Path, metavar="FIT.json", help="also write the fit, without patient rows")
    fit.add_argument("--json", action="store_true", help="print one JSON object")
    diaries = fit.add_argument_group("irt-markov")
    diaries.add_argument("--met", choices=MET_FORMS, help="how long answers are remembered (default: linear in time)")
    visits = fit.add_argument_group("longitudinal-irt")
    visits.add_argument("--method", choices=("ml", "bayes"), help="maximum likelihood (the default), or MCMC")
    visits.add_argument("--parts", type=names, metavar="A,B", help="the domains to fit, as in --parts part3")
    visits.add_argument("--interaction", action=argparse.BooleanOptionalAction, help="covariates change the slope")
    visits.add_argument("--random-slope", action=argparse.BooleanOptionalAction)
    visits.add_argument("--until", metavar="COL", help="leave out visits after this start of therapy")
    visits.add_argument("--seed", type=int)
    events = fit.add_argument_group("rate-severity")
    events.add_argument("--hazard", choices=BASELINES, help="the baseline hazard (default: weibull)")
    events.add_argument("--random", choices=RANDOM_EFFECTS, help="the random effects (default: joint)")
    events.add_argument("--severe", type=names, metavar="A,B", help="the grades that count as severe")
    events.add_argument("--death-is-severe", action="store_true", default=None)
    add_reading_flags(fit)
    fit.set_defaults(run=_fit)


def _report(fit: modelcore.Fit, data: Any, files: list[str]) -> str:
    from components.report import Source, check_settings, report  # slow to import

    checks = modelcore.predictive_checks(fit, data, **dict(check_settings(fit))) if fit.converged else None
    line = command(fit.spec, data.about.mapping, [Path(file).name for file in files], with_subjects=False)
    return report(fit, fit.spec.title, data, checks, Source.of(line, [Path(file).read_bytes() for file in files]))


def _fit(arguments: argparse.Namespace) -> None:
    given = {name: value for name, value in vars(arguments).items() if value is not None}
    settings = read_json(arguments.spec)
    mapping = settings.pop("data", {}) | mapping_of(arguments)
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
        save(arguments.export, modelcore.export_fit(fit))
    if arguments.report:
        save(arguments.report, _report(fit, data, arguments.files))
    if not arguments.json:
        print(f"{fit.spec.title}: {fit.study.size}, {fit.seconds:.2f} s")
        print_reading(data)
        print(*fit.study.notes, sep="\n")
        print(f"\nOFV {fit.ofv:.2f}   AIC {fit.aic:.2f}   BIC {fit.bic:.2f}\n")
        print(table.drop(columns="meaning").to_string(float_format="{:.4g}".format, na_rep="", index_names=False), "\n")
        print(*(f"[{check.status}] {check.name}: {check.message}" for check in fit.checks), sep="\n")
        return

    findings = [f"{check.name}: {check.message}" for check in fit.checks if check.status != "ok"]
    print(*data.about.notes, *fit.study.notes, *findings, sep="\n", file=sys.stderr)
    parameters = {
        name: {key: value if math.isfinite(value) else None for key, value in row.items()}
        for name, row in table[["estimate", "se", "model_se", "lower", "upper", "p"]].iterrows()
    }
    summary = {"loglik": fit.loglik, "converged": fit.converged, "health": fit.health, "subjects": fit.study.subjects}
    print(json.dumps(summary | {"seconds": fit.seconds, "parameters": parameters}))
