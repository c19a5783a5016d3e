"""The longitudinal IRT likelihood written straight from its definition, sharing no code with the product."""

import numpy as np
from scipy.stats import multivariate_normal

from tests.support.slow_diary import integrate, steady_state


def covariance(values, names):
    sds = [values.get(f"sd[{name}]", 1) for name in names]
    correlation = np.array([[values.get(f"corr[{a},{b}]", 0.0) for b in names] for a in names])
    return np.outer(sds, sds) * (correlation + correlation.T + np.eye(len(names)))


def conditional(values, items, rows, effects, names):
    """One subject's log-density for each row of `effects`. `rows` has `years`, and may have `hy2`."""
    total = 0
    years = rows["years"].to_numpy()
    stage = rows["hy2"].to_numpy() if "hy2" in rows else 0
    for item in items:
        prefix = f"{item.domain}." if item.domain else ""
        level, time, effect, interaction = (
            values.get(prefix + name, 0) for name in ("intercept", "time", "hy2", "hy2:time")
        )
        of_subject = {
            kind: effects[:, [names.index(prefix + kind)]] if prefix + kind in names else 0
            for kind in ("intercept", "slope")
        }
        theta = (
            level
            + effect * stage
            + of_subject["intercept"]
            + (time + interaction * stage + of_subject["slope"]) * years
        )
        answers = rows[item.name].to_numpy(float, na_value=np.nan)
        known = np.flatnonzero(np.isfinite(answers))
        p = steady_state(values, item.name, item.scores, theta)
        total = total + np.log(p[:, known, np.searchsorted(item.scores, answers[known])]).sum(axis=1)
    return total


def loglik(fit, data, points):
    """Of the fit, only its estimates are used, and its subjects' estimates as a place to start each grid."""
    starts, values = fit.subject_estimates(data), fit.values
    names = list(starts)
    prior, total = multivariate_normal(cov=covariance(values, names)), 0
    for subject, rows in data.to_frame().assign(years=data.days / 365).groupby(data.subject_ids[data.subject]):

        def joint(effects, rows=rows):
            return prior.logpdf(effects) + conditional(values, fit.items, rows, effects, names)

        total += integrate(joint, starts.loc[subject].to_numpy(), np.sqrt(np.diag(prior.cov)), points)
    return total
