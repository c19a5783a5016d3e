"""The model families. A new one is a folder beside these and a line in FAMILIES."""

from collections.abc import Callable
from typing import Any, NamedTuple

from modelcore.data.dataset import Dataset
from modelcore.families.irt_markov import example, fitting, model
from modelcore.fits import Fit, Spec, Study


class Family(NamedTuple):
    spec: type[Spec]
    fit: type[Fit]
    estimate: Callable[..., Fit]  # of data, spec, an earlier fit and a progress callback
    preview: Callable[..., tuple[Study, list[str]]]  # of data and spec: the rows and the parameters of a fit to come
    ladder: tuple[dict[str, Any], ...]  # the settings of the paper's models
    example: Callable[..., Dataset]
    rehearsal: Callable[[], None]  # calls every kernel once


FAMILIES = {
    "irt-markov": Family(
        model.DiarySpec,
        model.DiaryFit,
        fitting.fit_diary,
        fitting.preview,
        model.LADDER,
        example.example_study,
        example.rehearse,
    ),
}
