"""One patient's severity from one set of answers, against the population at baseline."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.special import logsumexp, softmax

from modelcore.common.arguments import checks_kinds
from modelcore.common.errors import refusal
from modelcore.common.types import Tables
from modelcore.irt.items import log_probabilities
from modelcore.irt.model import IrtFit

SURPRISING = 0.025  # the chance of an answer so far to one side, given the others
_SEVERITY_COLUMNS = [
    "domain",
    "answered",
    "severity",
    "lower",
    "upper",
    "percentile",
    "percentile_lower",
    "percentile_upper",
    "expected_total",
]


@checks_kinds
def score(fit: IrtFit, answers: Mapping[str, int | None]) -> Tables:
    """One patient's severity from one set of answers.

    Args:
        fit: A fit of an item response model.
        answers: The score of each item, by its column. Items may be left out, or None.

    Returns:
        The tables `severity`, with each domain's posterior mean, 95% interval and percentile at baseline, and
        `answers`, which holds each answer against what the others imply.
    """
    given = {fit.item(name): answer for name, answer in answers.items() if answer is not None}
    for item, answer in given.items():
        if answer not in range(item.lowest, item.highest + 1):
            raise refusal(f"{answer} is no score of {item.title}.", f"Give {item.lowest} to {item.highest}.")
    values, severities, checks = fit.values, [], []
    for domain, severity in fit.severities.items():
        if not (items := [item for item in fit.items_of(domain) if item in given]):
            continue
        means = severity.baseline_means(values)
        sd = max(severity.baseline_sd(values), 1e-3)
        theta = np.linspace(means.min() - 9 * sd, means.max() + 9 * sd, 2001)
        prior = logsumexp(-0.5 * ((theta[:, None] - means) / sd) ** 2, axis=1, b=np.array(severity.shares))
        logs = [log_probabilities(values[item.discrimination_name] * theta, item.thresholds(values)) for item in items]
        codes = [int(item.codes(np.array([given[item]], float))[0]) for item in items]
        joint = prior + sum(of_item[:, code] for of_item, code in zip(logs, codes, strict=True))
        posterior = softmax(joint)
        limits = np.r_[posterior @ theta, np.interp([0.025, 0.975], posterior.cumsum() - posterior / 2, theta)]
        percentiles = 100 * np.interp(limits, theta, softmax(prior).cumsum() - softmax(prior) / 2)
        severities.append(
            (domain, len(items), *limits, *percentiles, posterior @ fit.expected_total(values, domain, theta))
        )
        for item, of_item, code in zip(items, logs, codes, strict=True):
            chances = softmax(joint - of_item[:, code]) @ np.exp(of_item)
            tail = min(chances[: code + 1].sum(), chances[code:].sum())
            checks.append((item.title, given[item], chances @ item.scores, tail, tail < SURPRISING and len(items) > 1))
    return {
        "severity": pd.DataFrame(severities, columns=_SEVERITY_COLUMNS),
        "answers": pd.DataFrame(checks, columns=["item", "answer", "expected", "chance", "surprising"]),
    }
