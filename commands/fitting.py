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
from modelcore.data.dataset import Data
from modelcore.families import families, family_of
from modelcore.families.family import Flag

_SETTING = "setting:"  # starts the names under which argparse keeps the spec's settings, apart from other options
_KINDS_OF_FLAG: dict[str, dict[str, Any]] = {
    "text": {},
    "names": {"type": names, "metavar": "A,B"},
    "integer": {"type": int, "metavar": "N"},
    "number": {"type": float, "metavar": "X"},
    "switch": {"action": argparse.BooleanOptionalAction},
}
_KINDS_OF_DATA = {modelcore.Dataset: "questionnaire", modelcore.Histories: "events"}


def register(commands: Any) -> None:
    fit = commands.add_parser("fit", help="fit a model and print its estimates")
    _add_flag(fit, Flag("model", "default: the one that suits the data", choices=tuple(families())))
    _add_flag(fit, Flag("covariates", "used only when named", kind="names"))
    _add_flag(fit, Flag("control", "the control arm, if its name does not show it", metavar="ARM"))
    fit.add_argument("--spec", metavar="SPEC.json", help="any setting, in a file or inline; flags take precedence")
    fit.add_argument("--report", type=Path, metavar="REPORT.html", help="also write the report")
    fit.add_argument("--export", type=Path, metavar="FIT.json", help="also write the fit, without patient rows")
    fit.add_argument("--json", action="store_true", help="print one JSON object")
    add_reading_flags(fit)
    _add_family_flags(fit)
    fit.set_defaults(run=_fit)


def _add_family_flags(parser: argparse.ArgumentParser) -> None:
    """A flag that several families declare is listed once, under all their names, and takes the choices of each."""
    declared: dict[str, dict[str, Flag]] = {}
    for family in families().values():
        for flag in family.flags:
            declared.setdefault(flag.setting, {})[family.name] = flag
    groups = {}
    for by_family in declared.values():
        heading, flags = ", ".join(by_family), list(by_family.values())
        if heading not in groups:
            groups[heading] = parser.add_argument_group(heading)
        is_limited = all(flag.choices for flag in flags)
        choices = dict.fromkeys(choice for flag in flags for choice in flag.choices) if is_limited else {}
        try:
            _add_flag(groups[heading], flags[0]._replace(choices=tuple(choices)))
        except argparse.ArgumentError as error:  # the setting can still be given in --spec
            print(f"A flag of {heading} is left out: {error}.", file=sys.stderr)


def _add_flag(group: Any, flag: Flag) -> None:
    options = {"help": flag.help and flag.help.replace("%", "%%"), **_KINDS_OF_FLAG[flag.kind]}
    if flag.choices:
        options["choices"] = flag.choices
    elif flag.kind != "switch":
        options["metavar"] = flag.metavar or options.get("metavar", flag.setting.upper())
    group.add_argument(f"--{flag.setting.replace('_', '-')}", dest=_SETTING + flag.setting, **options)


def _flagged_settings(arguments: argparse.Namespace) -> dict[str, Any]:
    return {
        name.removeprefix(_SETTING): value
        for name, value in vars(arguments).items()
        if name.startswith(_SETTING) and value is not None
    }


def _implied_reading(settings: dict[str, Any]) -> dict[str, Any]:
    """What the spec says of the files. Until they are read, any family may be the one that suits them."""
    implied: dict[str, Any] = {}
    candidates = list(families().values())
    if settings.get("model"):
        candidates = [family_of(settings["model"])]
        if kind := _KINDS_OF_DATA.get(candidates[0].data):
            implied["kind"] = kind
    for family in candidates:
        if family.reading:
            implied |= family.reading(settings)
    return implied


def _fit(arguments: argparse.Namespace) -> None:
    settings = read_json(arguments.spec) | _flagged_settings(arguments)
    mapping = settings.pop("data", {}) | mapping_of(arguments)
    data = modelcore.read(*arguments.files, **_implied_reading(settings) | mapping)
    spec = make_spec({"model": suited_model(data)} | settings)
    if not kernels_are_compiled([spec.model]):
        print("Compiling the numerical kernels. This happens once.", file=sys.stderr)
    fit = modelcore.fit(data, spec)
    if arguments.export:
        save(arguments.export, modelcore.export_fit(fit))
    if arguments.report:
        save(arguments.report, _report(fit, data, arguments.files))
    if arguments.json:
        _print_json(fit, data)
    else:
        _print_plainly(fit, data)


def _report(fit: modelcore.Fit, data: Data, files: list[str]) -> str:
    from components.report import Source, check_settings, has_checks, report  # slow to import

    checks = modelcore.predictive_checks(fit, data, **dict(check_settings(fit))) if has_checks(fit) else None
    line = command(fit.spec, data.about.mapping, [Path(file).name for file in files], with_subjects=False)
    return report(fit, fit.spec.title, data, checks, Source.of(line, [Path(file).read_bytes() for file in files]))


def _print_plainly(fit: modelcore.Fit, data: Data) -> None:
    print(f"{fit.spec.title}: {fit.study.size}, {fit.seconds:.2f} s")
    print_reading(data)
    print(*fit.study.notes, sep="\n")
    print(f"\nOFV {fit.ofv:.2f}   AIC {fit.aic:.2f}   BIC {fit.bic:.2f}\n")
    table = fit.table().drop(columns="meaning")
    print(table.to_string(float_format="{:.4g}".format, na_rep="", index_names=False), "\n")
    print(*(f"[{check.status}] {check.name}: {check.message}" for check in fit.checks), sep="\n")


def _print_json(fit: modelcore.Fit, data: Data) -> None:
    findings = [f"{check.name}: {check.message}" for check in fit.checks if check.status != "ok"]
    print(*data.about.notes, *fit.study.notes, *findings, sep="\n", file=sys.stderr)
    parameters = {
        name: {key: value if math.isfinite(value) else None for key, value in row.items()}
        for name, row in fit.table()[["estimate", "se", "model_se", "lower", "upper", "p"]].iterrows()
    }
    summary = {"loglik": fit.loglik, "converged": fit.converged, "health": fit.health, "subjects": fit.study.subjects}
    print(json.dumps(summary | {"seconds": fit.seconds, "parameters": parameters}))
