"""Logging what went wrong without any patient's values, which an exception's message may quote."""

import logging
import traceback


def without_values(error: BaseException) -> str:
    """The exception's type, and the lines of code that led to it."""
    return "".join(["Traceback:\n", *traceback.format_tb(error.__traceback__), type(error).__name__])


def storage_failure(error: OSError) -> str:
    """Logged with its file, and worded for a visitor without it."""
    logging.getLogger("symptrace").error("The data folder cannot be used: %s", error)
    return f"The server cannot use its data folder: {error.strerror}. Tell its operator."


def log_failure(what: str, error: BaseException | str) -> None:
    logging.getLogger("symptrace").error("%s\n%s", what, error if isinstance(error, str) else without_values(error))
