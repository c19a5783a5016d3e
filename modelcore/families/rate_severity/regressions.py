"""The conventional analyses of recurrent events, by statsmodels. Each gives coefficients over their errors, or NaN."""

from contextlib import suppress

import numpy as np

from modelcore.common.types import Array
from modelcore.data.histories import Histories
from modelcore.families.rate_severity.outcomes import Outcomes


def both_regressions(rows: Histories, outcomes: Outcomes, design: Array) -> tuple[Array, Array]:
    """Negative binomial, and Cox, whose ratios lie a little nearer to 1."""
    of_counts = _negative_binomial(rows, outcomes, design)
    return of_counts, _first_event(rows, outcomes, design, np.clip(0.85 * np.nan_to_num(of_counts[0]), -1, 1))


def _negative_binomial(rows: Histories, outcomes: Outcomes, design: Array) -> Array:
    """Of each subject's count. Counts that vary no more than Poisson ones get that limit of the model."""
    from statsmodels.discrete.discrete_model import NegativeBinomial, Poisson  # slow to import

    counts, years = outcomes.counts(len(design))[0], rows.years_at_risk
    design = np.column_stack([design, np.ones(len(design))])
    with suppress(np.linalg.LinAlgError, ValueError):
        first = np.r_[np.zeros(design.shape[1] - 1), np.log(counts.sum() / years.sum())]
        fit = Poisson(counts, design, exposure=years, check_rank=False).fit(first, disp=False)
        means = years * np.exp(design @ fit.params)
        if (excess := ((counts - means) ** 2 - counts).sum() / (means**2).sum()) > 0:
            fit = NegativeBinomial(counts, design, exposure=years, check_rank=False).fit(
                np.r_[fit.params, excess], disp=False, maxiter=200
            )
        if fit.mle_retvals["converged"]:
            return np.array([fit.params, fit.bse])[:, : design.shape[1] - 1]
    return np.full((2, design.shape[1] - 1), np.nan)


def _first_event(rows: Histories, outcomes: Outcomes, design: Array, start: Array) -> Array:
    """Cox regression, with Efron's rule where times are tied."""
    from statsmodels.duration.hazard_regression import PHReg  # slow to import

    first = outcomes.first_days(len(design))
    happened = np.isfinite(first)
    entry = rows.spans.groupby("subject")["start"].min().to_numpy()
    ties = "efron" if len(np.unique(first[happened])) < happened.sum() else "breslow"
    with suppress(np.linalg.LinAlgError, ValueError, IndexError):
        model = PHReg(np.minimum(first, rows.last_days), design, happened, entry, ties=ties)
        # Newton's last step leaves an error near its square.
        fit = model.fit(start_params=start, tol=0.01, full_output=False)
        return np.array([fit.params, fit.bse])
    return np.full((2, design.shape[1]), np.nan)
