"""What-if simulations in one call each. The page and the command go through these too."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from modelcore.api.arguments import check_data_for
from modelcore.api.fitting import load_fit, load_kernels
from modelcore.common.arguments import check_kind
from modelcore.common.compiled import cores, one_blas_thread
from modelcore.common.errors import refusal
from modelcore.common.types import Progress, Tables, silent
from modelcore.data.dataset import Data
from modelcore.diagnostics.bands import chunk_ranges
from modelcore.families import family_of
from modelcore.fits.fit import Fit
from modelcore.trials.design import Design
from modelcore.trials.power import POWER, Trials, trial_generator
from modelcore.trials.scenario import Scenario, make_scenario

MODEL_IS_TRUE = "The trials are simulated from the model, so its advantage assumes that the model is true."
EXTRAPOLATED = (
    "The power curve and the sizes are extrapolated from trials of {:,} patients, by the test statistic's "
    "non-centrality."
)


class WhatIf(NamedTuple):
    """A scenario on a fitted or published model."""

    scenario: Scenario
    fit: Fit

    @property
    def design(self) -> Design:
        """What simulates and analyses the trials."""
        if self.fit.spec.model != self.scenario.model:
            raise refusal(
                f"The scenario is for {self.scenario.model}, but the fit is {self.fit.spec.model}.", "Choose another."
            )
        if not self.fit.converged:
            raise refusal("This fit did not converge.", "Simulate from one that did.")
        with one_blas_thread():
            return _design_of(self.scenario.model)(self.fit.shareable().in_control_arm(), self.scenario)

    @property
    def cautions(self) -> list[str]:
        """What a reader of the results should know, in sentences."""
        days, last = self.scenario.days, self.fit.last_day
        cautions = []
        if days > last + 1:
            cautions.append(f"The trial's {days:,} days go beyond the {last:,.0f} that the model's data cover.")
        if self.scenario.assurance and self.fit.covariance is None:
            cautions.append("This model has no standard errors, so assurance varies the effect alone.")
        return cautions

    def course(self, data: Data | None = None) -> Tables:
        """Work out what the trial would show, without running any.

        Args:
            data: Those of the fit. A diary's own 0-100 scale is taken from them.

        Returns:
            The tables `course` (each arm's means over time, with bands) and `effects` (on the model's scale), and for
            a diary `exacerbations`.
        """
        if data is not None:
            check_data_for(family_of(self.fit.spec.model), data)
        return self.design.course(data)

    def trial(self, index: int = 0) -> Data:
        """Simulate one of the trials that `power` analyses.

        Args:
            index: Which of them, from 0.

        Returns:
            Its data, as `read` would give them.
        """
        design = self.design
        return design.simulate(design.values, 1.0, trial_generator(self.scenario.seed, POWER, index))

    def trials(self) -> Trials:
        """The work of `power`, for a server to run in chunks."""
        return Trials(self.design, self.fit.in_control_arm(), self.scenario)

    def power(self, workers: int | None = None, progress: Progress = silent) -> Tables:
        """Simulate and analyse the scenario's trials.

        Args:
            workers: The number of processes, which does not change the result. By default one for each core.
            progress: Called with a message and the share that is done. It may raise to stop the trials.

        Returns:
            The tables `summary` (power, sizes, bias and coverage of each analysis) and `curves` (power against size).
        """
        from joblib import Parallel, delayed, parallel_config

        load_kernels(self.scenario.model)
        trials, chunks = self.trials(), list[np.ndarray]()
        is_quick = trials.count / trials.per_second <= 6  # a process takes seconds to start
        workers = workers or (1 if is_quick else cores())
        tasks = (delayed(_chunk)(trials, self.scenario.model, indices) for indices in chunk_ranges(trials))
        with parallel_config("loky", inner_max_num_threads=1), one_blas_thread():
            for chunk in Parallel(workers, return_as="generator")(tasks):
                chunks.append(chunk)
                done = sum(map(len, chunks))
                progress(f"{done:,} of {trials.count:,} trials", done / trials.count)
        return trials.tables(chunks)

    def to_json(self) -> str:
        """Write the scenario down for `symptrace simulate`.

        Returns:
            JSON with the fit in it, unless that is the published model. It holds no patient's data.
        """
        settings = self.scenario.model_dump(mode="json", exclude_defaults=True)
        published = family_of(self.scenario.model).published
        if published is None or self.fit != published.load():
            settings["fit"] = self.fit.shareable().model_copy(update={"sampling": None}).model_dump(mode="json")
        return json.dumps(settings, indent=None if "fit" in settings else 2, ensure_ascii=False)


def _chunk(trials: Trials, model: str, indices: range) -> np.ndarray:
    load_kernels(model)
    return trials.chunk(indices)


def _design_of(model: Any) -> type[Design]:
    family = family_of(model)
    if family.design is None:
        raise family.lacks("simulated trials")
    return family.design


def _published_for_trials(model: Any) -> Fit:
    _design_of(model)
    family = family_of(model)
    if family.published is None:
        raise family.lacks("published values", "Simulate from a fit of it.")
    return family.published.load()


def what_if(source: Fit | str | Mapping[str, Any], **settings: Any) -> WhatIf:
    """Design a trial on a fitted or published model.

    Args:
        source: A fit, or a model's name for its published values; the scenario then starts as on the What if page.
            Or the content of a scenario file.
        **settings: Changes to the scenario, such as `arms`, `days` and `trials`. docs/what-if.md lists them.

    Returns:
        The scenario with its fit. Its `course()` is quick, and its `power()` runs the trials.

    Raises:
        InputError: If the model has no simulated trials, or a setting is wrong.
    """
    check_kind("source", source, (Fit, str, Mapping), "a fit, a model's name or the content of a scenario file")
    if isinstance(source, Mapping):
        given = dict(source)
        fit = load_fit(json.dumps(given.pop("fit"))) if "fit" in given else _published_for_trials(given.get("model"))
    else:
        fit = _published_for_trials(source) if isinstance(source, str) else source
        given = _design_of(fit.spec.model).starting_point(fit)
    return WhatIf(make_scenario({"model": fit.spec.model} | given | settings), fit)
