"""The `symptrace` command."""

import argparse
import io
import sys
from collections.abc import Sequence

from commands import fitting, reading, serving, simulating
from modelcore.base import InputError, Problem


def _with_flag(problem: Problem) -> str:
    return f"{problem} (--{problem.setting.replace('_', '-')})" if problem.setting else str(problem)


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if not words or words[0].startswith(("--host", "--port")):
        words.insert(0, "serve")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a console may lack a column name's letters
    parser = argparse.ArgumentParser(
        prog="symptrace", description="Models of symptom diaries, clinic visits and exacerbations."
    )
    commands = parser.add_subparsers(required=True)
    for module in (serving, reading, fitting, simulating):
        module.register(commands)
    arguments = parser.parse_args(words)
    try:
        arguments.run(arguments)
    except InputError as error:
        print(*map(_with_flag, error.problems), sep="\n", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
