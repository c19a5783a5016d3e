"""`symptrace inspect`, and the flags that say how files are read."""

import argparse
from pathlib import Path
from typing import Any

import modelcore
from commands.files import names, read_json, save
from modelcore.common.spreadsheets import to_csv
from modelcore.data.event_columns import ROLES
from modelcore.data.mapping import BASELINES as BASELINE_CHOICES
from modelcore.data.mapping import MEDICATION, TIME_UNITS, Mapping
from modelcore.data.reading import read_paths


def register(commands: Any) -> None:
    inspect = commands.add_parser("inspect", help="show how files are read, and the data report")
    inspect.add_argument("--by", metavar="COL", help="a covariate that makes groups")
    inspect.add_argument("--save-mapping", type=Path, metavar="MAPPING.json", help="for --mapping")
    inspect.add_argument("--changes", type=Path, metavar="ROWS.csv", help="save the rows left out, merged or recoded")
    add_reading_flags(inspect)
    inspect.set_defaults(run=_inspect)


def _pair(text: str) -> tuple[str, str]:
    name, sign, value = text.partition("=")
    if not sign:
        raise argparse.ArgumentTypeError(f"“{text}” has no equals sign")
    return name.strip(), value.strip()


def add_reading_flags(parser: argparse.ArgumentParser) -> None:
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
        reading.add_argument(f"--{name}", type=names, metavar="A,B", help=words)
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


def mapping_of(arguments: argparse.Namespace) -> dict[str, Any]:
    flags = {
        name: value for name, value in vars(arguments).items() if value is not None and name in Mapping.model_fields
    }
    where: dict[str, list[str]] = {}
    for name, values in flags.pop("where", ()):
        where.setdefault(name, []).extend(names(values))
    if where:
        flags["where"] = where
    if "recode" in flags:
        flags["recode"] = dict(flags["recode"])
    return read_json(arguments.mapping) | flags


def print_reading(data: Any) -> None:
    read_as = {name: value for name, value in data.about.mapping if value and isinstance(value, str) and name != "kind"}
    print("Read as", "; ".join(f"{name.replace('_', ' ')}: {value}" for name, value in read_as.items()))
    print(*data.about.notes, sep="\n")


def _inspect(arguments: argparse.Namespace) -> None:
    reading = read_paths(arguments.files, mapping_of(arguments))
    data = reading.checked()
    tables = modelcore.data_report(data, arguments.by)
    # Before printing, which ends the command if its reader has gone.
    if arguments.save_mapping:
        save(arguments.save_mapping, data.about.mapping.model_dump_json(indent=2, exclude_defaults=True))
    if arguments.changes:
        save(arguments.changes, to_csv(reading.changed_rows()))
    print(data.summary)
    print_reading(data)
    for name in ("summary", "items", "rates", "baseline"):
        if name in tables:
            print()
            print(
                tables[name].to_string(index=False, header=name != "summary", float_format="{:.3g}".format, na_rep="")
            )
