"""Logging what went wrong without any patient's values, which an exception's message may quote."""

import logging
import traceback


def without_values(error: BaseException) -> str:
    """The exception's type, and the lines of code that led to it."""
    return "".join(["Traceback:\n", *traceback.format_tb(error.__traceback__), type(error).__name__])


def log_failure(what: str, error: BaseException | str) -> None:
    logging.getLogger("symptrace").error("%s\n%s", what, error if isinstance(error, str) else without_values(error))
