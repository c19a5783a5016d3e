"""The `symptrace` command."""

import argparse
import gc
import io
import os
import sys
from collections.abc import Sequence

_INTERRUPTED, _CLOSED_PIPE = 130, 141  # as a shell reports SIGINT and SIGPIPE


def main(argv: Sequence[str] | None = None) -> int:
    gc.set_threshold(50_000)  # before the imports, which otherwise spend a fifth of their time collecting nothing
    from commands import fitting, reading, serving, simulating
    from modelcore.common.errors import InputError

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
        sys.stdout.flush()  # here, where a failure can be told
    except InputError as error:
        for problem in error.problems:
            flag = f" (--{problem.setting.replace('_', '-')})" if problem.setting else ""
            print(f"{problem}{flag}", file=sys.stderr)
        return 2
    except OSError as error:
        _drop_unwritable_output()
        if isinstance(error, BrokenPipeError):  # the reader has seen enough, as `head` does
            return _CLOSED_PIPE
        print(f"{error.filename or 'Symptrace cannot go on'}: {error.strerror or error}.", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("\nStopped.", file=sys.stderr)
        return _INTERRUPTED
    return 0


def _drop_unwritable_output() -> None:
    """Or Python would try it again when it exits, and print that failure too."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


if __name__ == "__main__":
    sys.exit(main())
