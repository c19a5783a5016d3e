"""Settings and results in files."""

import json
from pathlib import Path
from typing import Any

from modelcore.common.errors import refusal


def names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def read_json(path: Path | str | None) -> dict[str, Any]:
    """Settings from a file or, if the text starts with a brace, from the text itself."""
    if not path:
        return {}
    try:
        settings = json.loads(str(path) if str(path).startswith("{") else Path(path).read_bytes())
    except (OSError, ValueError) as error:
        raise refusal(f"{path} cannot be read as JSON: {error}.", "Correct the file.") from error
    if not isinstance(settings, dict) or not isinstance(settings.get("data", {}), dict):
        raise refusal(f"{path} does not hold an object of settings.", 'Write one, such as {"met": "constant"}.')
    return settings


def save(path: Path, text: str) -> None:
    try:
        path.write_text(text, "utf-8", newline="")
    except OSError as error:
        raise refusal(f"{path} cannot be written: {error.strerror}.", "Check the path.") from error
