"""Many simulated trials of a scenario, each analysed in every way: power, bias, coverage and assurance."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import ndtr, stdtr, stdtrit

from modelcore.common.compiled import serially
from modelcore.common.types import Array, Tables
from modelcore.estimation.intervals import Z95
from modelcore.fits.fit import Fit
from modelcore.trials.design import Design, drawn_values
from modelcore.trials.scenario import Scenario

POWER, TYPE_ONE, ASSURANCE = "power", "type_one", "assurance"
_PRIOR_TRIALS = 20  # the first few trials say little about the test statistic's SD, which is near 1
_MULTIPLES = np.geomspace(0.02, 200, 2001)  # of the trial's size, to search for a power


def trial_generator(seed: int, kind: str, index: int) -> np.random.Generator:
    return np.random.Generator(np.random.SFC64([seed, (POWER, TYPE_ONE, ASSURANCE).index(kind), index]))


class Trials:
    """Replicates run kind by kind, so that the power comes first."""

    def __init__(self, design: Design, fit: Fit, scenario: Scenario) -> None:
        self._design = design
        self._fit = fit
        self._scenario = scenario
        self._truths = design.truths()
        self._kinds = [POWER, *[TYPE_ONE] * scenario.type_one, *[ASSURANCE] * scenario.assurance]
        self.count, self.per_second = scenario.all_trials, design.per_second

    def chunk(self, indices: range) -> Array:
        with serially(), np.errstate(all="ignore"):
            return np.array(
                [
                    self._trial(self._kinds[index // self._scenario.trials], index % self._scenario.trials)
                    for index in indices
                ]
            )

    def _trial(self, kind: str, index: int) -> Array:
        generator = trial_generator(self._scenario.seed, kind, index)
        values = self._design.values
        strength = 0.0 if kind == TYPE_ONE else 1.0
        if kind == ASSURANCE:
            values = drawn_values(self._fit, values, generator)
            strength = generator.normal(1, self._scenario.effect_cv)
        return self._design.analyse(self._design.simulate(values, strength, generator))

    def tables(self, chunks: Sequence[Array]) -> Tables:
        results, scenario = np.concatenate(chunks), self._scenario
        done = {
            kind: trials
            for kind, trials in zip(
                self._kinds, np.split(results, scenario.trials * np.arange(1, len(self._kinds))), strict=True
            )
            if len(trials)
        }
        rows, curves = [], []
        for row, (name, analysis) in enumerate(self._design.analyses.items()):
            for column, arm in enumerate(scenario.arms[1:]):
                truth = self._truths[row, column]
                keys = {"analysis": name, "title": analysis.title, "arm": arm.name}
                tests = {
                    kind: _Tests(trials[:, row, column], truth * (kind != TYPE_ONE)) for kind, trials in done.items()
                }
                rates = {
                    f"{kind}{end}": value
                    for kind, of_kind in tests.items()
                    for end, value in zip(("", "_lower", "_upper"), of_kind.rate(kind == ASSURANCE), strict=True)
                }
                curve = tests[POWER].curve(_MULTIPLES)[0]
                sizes = {
                    f"patients_for_{level}": np.ceil(scenario.patients * _MULTIPLES[np.argmax(curve >= level / 100)])
                    if truth and curve[-1] >= level / 100
                    else np.nan
                    for level in (80, 90)
                }
                rows.append(keys | rates | sizes | {"estimand": analysis.estimand} | tests[POWER].performance())
                if arm.name == scenario.primary_arm:
                    curves.append((keys, tests))
        summary = pd.DataFrame(rows)
        return {"summary": summary, "curves": self._curves(curves, summary)}

    def _curves(self, curves: list[tuple[dict[str, str], dict[str, "_Tests"]]], summary: pd.DataFrame) -> pd.DataFrame:
        """As far as the best analysis needs for 90%, within two to ten times the trial's size."""
        needed = (
            summary["patients_for_90"][summary["arm"] == self._scenario.primary_arm].min() / self._scenario.patients
        )
        multiples = np.linspace(0, np.clip(np.ceil(np.nan_to_num(1.3 * needed, nan=4)), 2, 10), 61)[1:]
        parts = []
        for keys, tests in curves:
            columns = dict(zip((POWER, "lower", "upper"), tests[POWER].curve(multiples), strict=True))
            columns |= {ASSURANCE: tests[ASSURANCE].assurance(multiples, tests[POWER])} if ASSURANCE in tests else {}
            parts.append(pd.DataFrame(keys | {"patients": (multiples * self._scenario.patients).round()} | columns))
        return pd.concat(parts, ignore_index=True)


class _Tests:
    """One comparison in many trials, two-sided at 5%. A failed fit is a trial that does not reject."""

    def __init__(self, results: Array, truth: float) -> None:
        fitted = np.isfinite(results).all(axis=1) & (results[:, 1] > 0)
        self._count = len(results)
        self._truth = truth
        self._estimates, self._errors, df = results[fitted].T
        self._fitted, self._critical = fitted.mean(), stdtrit(df, 0.975)
        self._t = self._estimates / self._errors * (-1 if truth < 0 else 1)  # positive in the effect's direction
        self._rejects = 2 * stdtr(df, -np.abs(self._t)) < 0.05
        self._mean = self._t.sum() / max(len(self._t), 1)
        self._squares = ((self._t - self._mean) ** 2).sum()
        self._sd = np.sqrt((self._squares + _PRIOR_TRIALS) / (len(self._t) + _PRIOR_TRIALS))

    def rate(self, in_its_direction: bool) -> tuple[float, float, float]:
        """The share of rejections, with Wilson's interval."""
        count = self._count
        share = (self._rejects & ((self._t > 0) | (not in_its_direction))).sum() / self._count
        centre = share + Z95**2 / (2 * count)
        reach = Z95 * np.sqrt(share * (1 - share) / count + (Z95 / count) ** 2 / 4)
        return share, max((centre - reach) / (1 + Z95**2 / count), 0), min((centre + reach) / (1 + Z95**2 / count), 1)

    def performance(self) -> dict[str, float]:
        estimates = pd.Series(self._estimates)
        covered = pd.Series(np.abs(self._estimates - self._truth) <= self._critical * self._errors)
        return {
            "truth": self._truth, "bias": estimates.mean() - self._truth, "bias_se": estimates.sem(),
            "coverage": covered.mean(), "trials": self._count, "failed": self._count - len(self._t),
        }  # fmt: skip

    def curve(self, multiples: Array) -> Array:
        """Power and its Monte Carlo interval, as the test statistic's mean grows with the root of the size."""
        reach = Z95 * self._sd / np.sqrt(max(len(self._t), 1))
        mean = self._mean * (self._truth != 0)
        centres = (
            np.array([mean, max(mean - reach, 0), mean + reach])[:, None] * (self._truth != 0) * np.sqrt(multiples)
        )
        power = self._fitted * (ndtr((centres - Z95) / self._sd) + ndtr((-centres - Z95) / self._sd))
        return np.array([power[0], power.min(axis=0), power.max(axis=0)])

    def assurance(self, multiples: Array, fixed: "_Tests") -> Array:
        """What these trials vary by, beyond those with fixed parameters, grows with the size too."""
        between = max(self._squares / max(len(self._t) - 1, 1) - fixed._sd**2, 0)
        return self._fitted * ndtr(
            (self._mean * np.sqrt(multiples) - Z95) / np.sqrt(fixed._sd**2 + between * multiples)
        )
