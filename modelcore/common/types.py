"""Types that every part of modelcore shares."""

from collections.abc import Callable
from typing import Any

import pandas as pd
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

Array = NDArray[Any]
Values = dict[str, Any]  # parameter name -> number, or an array of numbers to evaluate many at once
Tables = dict[str, pd.DataFrame]
Progress = Callable[[str, float | None], None]  # told what is going on and the share done; raise in it to stop

DAYS_A_YEAR = 365.0


class Frozen(BaseModel):
    """An immutable value that is stored as JSON."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


def silent(message: str, share: float | None) -> None:
    """A Progress that tells nobody."""
