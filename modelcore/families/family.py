"""What a model family offers. Shared code asks a `Family`, and never for a family's name or class."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

import pandas as pd

from modelcore.common.errors import InputError, refusal
from modelcore.common.types import Progress, Tables
from modelcore.data.dataset import Data
from modelcore.diagnostics.bands import Replicated
from modelcore.estimation.estimate import estimate
from modelcore.estimation.objective import Objective
from modelcore.families.form import Form
from modelcore.families.memory import usual_fitting_mb
from modelcore.families.plain_form import plain_form
from modelcore.fits.fit import Fit
from modelcore.fits.model import Model, Spec, Study
from modelcore.trials.design import Design


class Example(NamedTuple):
    """A simulated study, which the home page offers."""

    key: str  # stored with jobs, so it never changes
    name: str  # of the dataset
    button: str
    about: str
    simulate: Callable[..., Data]  # takes options such as `seed` and `subjects`, each with a default


class Published(NamedTuple):
    """A paper's model, as a fit without data that every user has."""

    id: str  # stored in addresses and jobs, so it never changes
    name: str
    load: Callable[[], Fit]
    button: str = ""  # with one, the home page offers it
    caveat: str = ""  # a badge beside its name


class Flag(NamedTuple):
    """An option of `symptrace fit` that gives one setting of the spec."""

    setting: str
    help: str | None = None
    kind: Literal["text", "names", "integer", "number", "switch"] = "text"
    choices: tuple[str, ...] = ()
    metavar: str | None = None


@dataclass(frozen=True, kw_only=True)
class Family:
    """The first six fields make a model that is fitted, compared, stored and reported. Each other one adds to that."""

    name: str  # its spec's `model`
    title: str
    data: type[Data]
    spec: type[Spec]
    fit: type[Fit]
    pose: Callable[
        ..., tuple[Model, Study, Objective]
    ]  # (data, spec, earlier fit) -> the model, its rows, what to estimate

    # Fitting
    estimate: Callable[..., Fit] | None = None  # (data, spec, earlier fit, progress), where `fitted` must do more
    suits: Callable[[Any], bool] | None = None  # whether it is the model to start with for these data
    form: Form | None = None
    ladder: Callable[..., list[dict[str, Any]]] | None = None  # (spec, data) -> the settings of variants to compare
    ladder_button: str = "Fit the usual variants"
    flags: tuple[Flag, ...] = ()
    reading: Callable[[Mapping[str, Any]], dict[str, Any]] | None = None  # what settings imply for reading the files
    memory: Callable[[Any, Any], float] = usual_fitting_mb  # (data, spec) -> the most MB that a fit takes
    rehearsal: Callable[[], None] | None = None  # calls every kernel once
    slow_imports: tuple[str, ...] = ()  # modules that a server's workers import before any job needs them

    # Results
    views: frozenset[str] = frozenset()  # pages and parts of the report, beyond those of every fit
    checks: Callable[..., Replicated] | None = None  # (fit, data, CheckSettings)
    check_bins: int = 12  # of time, unless the user chooses
    residuals: Callable[..., Replicated] | None = None  # (fit, data, seed)
    baseline_table: Callable[..., pd.DataFrame] | None = None  # (fit, data, a column of groups)
    other_analyses: Callable[..., Tables] | None = None  # (fit, data) -> tables that take a job to make
    methods: tuple[Path, ...] = ()  # Jinja templates of the report's methods, which are given `fit` and `spec`

    # Trials
    design: type[Design] | None = None
    idle_settings: Callable[[Any], set[str]] | None = None  # of the design, which a fit gives nothing to act on

    # Getting to know it
    order: int = 100  # its place in lists
    about: str = ""  # in plain words, for the guide
    examples: tuple[Example, ...] = ()
    published: Published | None = None

    def fitted(self, data: Data, spec: Spec, earlier: Fit | None, progress: Progress) -> Fit:
        if self.estimate:
            return self.estimate(data, spec, earlier, progress)
        model, study, objective = self.pose(data, spec, earlier)
        return self.fit(**dict(model), **estimate(objective, progress), study=study)

    @property
    def any_form(self) -> Form:
        """The one that it declares, or else one made from its spec's fields."""
        return self.form or plain_form(self.spec)

    def offers(self, view: str) -> bool:
        """Three views come with the field that they show, and need no listing."""
        implied = {"what_if": self.design, "residuals": self.residuals, "baseline_table": self.baseline_table}
        return view in self.views or implied.get(view) is not None

    def trial_settings(self, fit: Fit) -> frozenset[str]:
        """The settings of a scenario that are worth asking for, beyond those of every model."""
        taken = self.design.settings if self.design else frozenset()
        return taken - self.idle_settings(fit) if self.idle_settings else taken

    def lacks(self, what: str, remedy: str = "Choose another model.") -> InputError:
        return refusal(f"The model {self.name} has no {what}.", remedy)
