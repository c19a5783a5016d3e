"""Split studies into two arms at random, and count how often the default test finds an effect that is not there.

The real studies are read from the folder that SYMPTRACE_REAL_DATA names. The simulated ones have 15 subjects an arm,
and good and bad days that no model here describes.
"""

import argparse
import os
import secrets
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from joblib import Parallel, delayed, parallel_config
from scipy.special import expit, ndtr

import modelcore
from modelcore.common.compiled import cores, serially
from modelcore.data.dataset import Data

SHAM = "sham"
SUBJECTS = 30
HAPPINESS = [f"ahi{number:02}" for number in range(1, 25)]
DISTRESS = [f"Q{number}" for number in (1, 2, 3, 4, 5, 6, 7, 9, 10)]


def _real(*names: str, **settings: Any) -> Any:
    return modelcore.read(*(Path(os.environ["SYMPTRACE_REAL_DATA"], name) for name in names), **settings)


@cache
def woodworth() -> Data:
    return _real("woodworth_ahi_cesd_long.csv", items=HAPPINESS, repeats="first")


@cache
def fried() -> Data:
    """The first three days serve as a run-in."""
    data = _real("fried2022_clean_ema.csv", items=DISTRESS, repeats="first")
    return replace(data, days=data.days - 3)


@cache
def schizophrenia() -> Data:
    return _real("mixor_schizophrenia.csv", time="Week", time_unit="weeks", items=["imps79o"])


@cache
def cystic_fibrosis() -> Data:
    return _real("survival_rhDNase.csv", time_unit="days")


@cache
def readmissions() -> Data:
    return _real("frailtypack_readmission.csv", time_unit="days")


@cache
def adverse_events() -> Data:
    return _real("cdiscpilot_adae.csv", "cdiscpilot_adsl.csv", exclude_invalid=True)


def _swings(generator: np.random.Generator, days: np.ndarray, half_life: float) -> np.ndarray:
    """Subjects × days, standard normal, and correlated 2^(−gap / half_life)."""
    correlation = 2 ** (-np.abs(days[:, None] - days) / half_life)
    return generator.multivariate_normal(np.zeros(len(days)), correlation, SUBJECTS, method="cholesky")


def swinging_answers(seed: int, days: np.ndarray, half_life: float, items: int = 6) -> Data:
    """Graded answers whose severity has a swing and a new term on each day. A third of the subjects leave early."""
    generator = np.random.default_rng(seed)
    severity = 0.75 * generator.standard_normal((SUBJECTS, 1)) + 0.55 * _swings(generator, days, half_life)
    severity += 0.35 * generator.standard_normal(severity.shape)
    at_least = expit(np.linspace(1.2, 2.4, items)[:, None] * (severity[..., None, None] - [-1.2, -0.2, 0.8]))
    answers = (generator.random((*severity.shape, items, 1)) < at_least).sum(axis=-1)
    frame = pd.DataFrame(answers.reshape(-1, items), columns=[f"q{number}" for number in range(1, items + 1)])
    frame = frame.assign(id=np.repeat(range(SUBJECTS), len(days)), day=np.tile(days, SUBJECTS))
    last_days = np.where(generator.random(SUBJECTS) < 1 / 3, generator.uniform(0, days[-1], SUBJECTS), days[-1])
    return modelcore.read(frame[frame["day"] <= last_days[frame["id"]]])


def bursting_events(seed: int) -> Data:
    """A year of events whose rate has good and bad months."""
    generator, days = np.random.default_rng(seed), np.arange(1.0, 366)
    log_rates = 0.6 * generator.standard_normal((SUBJECTS, 1)) + _swings(generator, days, 30)
    subject, day = np.nonzero(generator.random(log_rates.shape) < 2 / 365 * np.exp(log_rates))
    events = pd.DataFrame({"subject": subject, "day": days[day], "grade": -1})
    return modelcore.Histories.simulated(pd.DataFrame(index=range(SUBJECTS)), np.full(SUBJECTS, 365.0), events, False)


class Study(NamedTuple):
    model: str
    data: Callable[[int], Data]  # of a seed


STUDIES = {
    "woodworth": Study("longitudinal-irt", lambda _: woodworth()),
    "schizophrenia": Study("longitudinal-irt", lambda _: schizophrenia()),
    "fried": Study("irt-markov", lambda _: fried()),
    "cystic-fibrosis": Study("rate-severity", lambda _: cystic_fibrosis()),
    "readmissions": Study("rate-severity", lambda _: readmissions()),
    "adverse-events": Study("rate-severity", lambda _: adverse_events()),
    "simulated-visits": Study("longitudinal-irt", lambda seed: swinging_answers(seed, np.arange(0.0, 361, 60), 90)),
    "simulated-diary": Study("irt-markov", lambda seed: swinging_answers(seed, np.arange(-6.0, 43), 7)),
    "simulated-events": Study("rate-severity", bursting_events),
}


def with_sham_arm(data: Data, seed: int) -> Data:
    in_sham = np.random.default_rng([seed, 1]).permutation(len(data.subject_ids)) % 2
    of_rows = in_sham[data.subject] if isinstance(data, modelcore.Dataset) else in_sham
    return replace(data, covariates=data.covariates.assign(**{SHAM: 1.0 * of_rows}))


def one_split(name: str, seed: int) -> dict[str, float]:
    """The p of the arm's own term, by the model's error too, and of comparing the fits with and without that term."""
    model, data = STUDIES[name].model, with_sham_arm(STUDIES[name].data(seed), seed)
    term, treatment = (f"rate.{SHAM}", SHAM) if model == "rate-severity" else (f"{SHAM}:shift", {"arm": SHAM})
    with serially():
        fit = modelcore.fit(data, model=model, treatment=treatment)
        if not fit.converged:
            return {}
        without = modelcore.fit(data, start=fit, fixed={term: 0})
    row = fit.table().loc[term]
    return {
        "default": row["p"],
        "compare": modelcore.compare({"with": fit, "without": without}, "without").loc["with", "p"],
        "model's own": 2 * ndtr(-abs(row["estimate"]) / row["model_se"]),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", default=list(STUDIES), help=", ".join(STUDIES))
    parser.add_argument("--splits", type=int, default=400)
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    arguments = parser.parse_args()
    print("Seed", arguments.seed)
    missed = []
    with parallel_config("loky", inner_max_num_threads=1), Parallel(cores()) as parallel:
        for name in arguments.studies:
            seeds = range(arguments.seed, arguments.seed + arguments.splits)
            p_values = pd.DataFrame(parallel(delayed(one_split)(name, seed) for seed in seeds))
            rejected = (p_values < 0.05).sum() / p_values.count()
            shares = ", ".join(f"{test} {share:.1%}" for test, share in rejected.items())
            print(f"{name}: {p_values['default'].count()} of {len(seeds)} converged; p < 0.05: {shares}", flush=True)
            if not 0.02 <= rejected["default"] <= 0.08:
                missed.append(name)
    if missed:
        raise SystemExit(f"Outside 2-8%: {', '.join(missed)}")


if __name__ == "__main__":
    from benchmarks import sham_arms  # under its own name, so that the workers can import what they are sent

    sham_arms.main()
