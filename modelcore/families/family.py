"""What the shared code needs to know of a model family."""

from collections.abc import Callable
from typing import Any, NamedTuple

from modelcore.data.dataset import Data
from modelcore.diagnostics.bands import Replicated
from modelcore.estimation.problem import Estimand
from modelcore.fits.fit import Fit, Spec, Study
from modelcore.trials.design import Design


class Family(NamedTuple):
    title: str
    data: type[Data]
    spec: type[Spec]
    fit: type[Fit]
    estimate: Callable[..., Fit]  # of data, spec, an earlier fit and a Progress
    pose: Callable[..., tuple[Any, Study, Estimand]]  # of data and spec: the model, its rows and what to estimate
    ladder: Callable[..., list[dict[str, Any]]]  # of spec and data: the settings of the paper's models
    checks: Callable[..., Replicated]  # of fit, data and CheckSettings
    example: Callable[..., Any]
    rehearsal: Callable[[], None]  # calls every kernel once
    published: Callable[[], Any]  # the paper's model, as a fit without data
    design: type[Design]  # of what-if trials
