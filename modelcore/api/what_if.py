"""What-if simulations in one call each. The page and the command go through these too."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from modelcore.api.fitting import family_of, load_fit, load_kernels
from modelcore.common.compiled import cores, one_blas_thread
from modelcore.common.errors import refusal
from modelcore.common.types import Progress, Tables, silent
from modelcore.data.dataset import Data
from modelcore.diagnostics.bands import chunk_ranges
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
        if self.fit.spec.model != self.scenario.model:
            raise refusal(
                f"The scenario is for {self.scenario.model}, but the fit is {self.fit.spec.model}.", "Choose another."
            )
        if not self.fit.converged:
            raise refusal("This fit did not converge.", "Simulate from one that did.")
        with one_blas_thread():
            return family_of(self.scenario.model).design(self.fit.shareable().in_control_arm(), self.scenario)

    @property
    def cautions(self) -> list[str]:
        days, last = self.scenario.days, self.fit.last_day
        beyond = f"The trial's {days:,} days go beyond the {last:,.0f} that the model's data cover."
        unmoved = "This model has no standard errors, so assurance varies the effect alone."
        return [beyond] * (days > last + 1) + [unmoved] * (self.scenario.assurance and self.fit.covariance is None)

    def course(self, data: Data | None = None) -> Tables:
        return self.design.course(data)

    def trial(self, index: int = 0) -> Data:
        """One of the trials that `power` analyses."""
        design = self.design
        return design.simulate(design.values, 1.0, trial_generator(self.scenario.seed, POWER, index))

    def trials(self) -> Trials:
        return Trials(self.design, self.fit.in_control_arm(), self.scenario)

    def power(self, workers: int | None = None, progress: Progress = silent) -> Tables:
        """In as many processes as there are cores, or `workers`. Their number does not change the result."""
        from joblib import Parallel, delayed, parallel_config

        load_kernels(self.scenario.model)
        trials, chunks = self.trials(), list[np.ndarray]()
        workers = workers or (
            cores() if trials.count / trials.per_second > 6 else 1
        )  # a process takes seconds to start
        with parallel_config("loky", inner_max_num_threads=1), one_blas_thread():
            for chunk in Parallel(workers, return_as="generator")(
                delayed(_chunk)(trials, self.scenario.model, own) for own in chunk_ranges(trials)
            ):
                chunks.append(chunk)
                done = sum(map(len, chunks))
                progress(f"{done:,} of {trials.count:,} trials", done / trials.count)
        return trials.tables(chunks)

    def to_json(self) -> str:
        """With the fit in it, unless that is the published model. It holds no patient's data."""
        settings = self.scenario.model_dump(mode="json", exclude_defaults=True)
        if self.fit != family_of(self.scenario.model).published():
            settings["fit"] = self.fit.shareable().model_copy(update={"sampling": None}).model_dump(mode="json")
        return json.dumps(settings, indent=None if "fit" in settings else 2, ensure_ascii=False)


def _chunk(trials: Trials, model: str, indices: range) -> np.ndarray:
    load_kernels(model)
    return trials.chunk(indices)


def what_if(source: Fit | str | Mapping[str, Any], **settings: Any) -> WhatIf:
    """From a fit or a model's name, with the page's starting scenario; or from what a scenario file holds."""
    if isinstance(source, Mapping):
        given = dict(source)
        fit = load_fit(json.dumps(given.pop("fit"))) if "fit" in given else family_of(given.get("model")).published()
    else:
        fit = family_of(source).published() if isinstance(source, str) else source
        given = family_of(fit.spec.model).design.starting_point(fit)
    return WhatIf(make_scenario({"model": fit.spec.model} | given | settings), fit)
