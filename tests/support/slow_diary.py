"""The IRT-Markov likelihood written straight from its definition, sharing no code with the product.

Transition matrices come from scipy's expm, one for each answer and node, and the integral from a dense grid.
"""

from itertools import product

import numpy as np
from scipy.linalg import expm
from scipy.special import expit, logsumexp
from scipy.stats import multivariate_normal


def steady_state(values, item, scores, theta):
    cuts = np.array([values[f"c[{item},{score}]"] for score in scores[1:]])
    eta = values[f"a[{item}]"] * np.asarray(theta)[..., None] - np.r_[-np.inf, cuts, np.inf]
    return np.where(eta[..., 1:] > 0, np.diff(expit(-eta)), -np.diff(expit(eta)))


def transition(p, tau):
    rates = np.zeros((*p.shape, p.shape[-1]))
    for k in range(p.shape[-1] - 1):
        rates[..., k, k + 1] = p[..., k + 1] / (p[..., k] + p[..., k + 1])
        rates[..., k + 1, k] = p[..., k] / (p[..., k] + p[..., k + 1])
    rates -= np.eye(p.shape[-1]) * rates.sum(axis=-1, keepdims=True)
    return expm(rates * np.asarray(tau)[..., None, None])


def typical_met(values, item, day, last_day):
    if "met_end" in values:
        return np.interp(day, [0, last_day], [values["met_start"], values["met_end"]])
    if "met_power" in values:
        return values["met_start"] * (1 + np.maximum(day, 0)) ** values["met_power"]
    return np.full(len(day), values.get("met", values.get(f"met[{item}]", np.nan)))


def answer_probabilities(values, rows, item, scores, effects, mean, last_day):
    """For one subject's answered rows: [node, row, score]."""
    day = rows["day"].to_numpy()
    answers = np.searchsorted(scores, rows[item].to_numpy(int))
    theta = mean(values, rows) + effects[:, :1] + effects[:, 1:2] * day / 365
    p = steady_state(values, item, scores, theta)
    if effects.shape[1] == 3 and len(rows) > 1:
        skew = values.get("box_cox")
        log_met = np.expm1(skew * effects[:, 2:]) / skew if skew else effects[:, 2:]
        tau = np.diff(day) / typical_met(values, item, day[1:], last_day) / np.exp(log_met)
        p[:, 1:] = transition(p[:, 1:], tau)[:, np.arange(len(day) - 1), answers[:-1]]
    return p, answers


def plain_mean(values, rows):
    return values.get("intercept", 0) + values["slope"] * rows["day"].to_numpy() / 365


def covariance(values):
    names = ["intercept", "slope", *(["log_met"] if "sd[log_met]" in values else [])]
    sds = [values.get(f"sd[{name}]", 1) for name in names]
    correlation = np.array([[values.get(f"corr[{a},{b}]", 0.0) for b in names] for a in names])
    return np.outer(sds, sds) * (correlation + correlation.T + np.eye(len(names)))


def subject_loglik(values, rows, scores, mean, last_day, start, points):
    prior = multivariate_normal(cov=covariance(values))

    def joint(effects):
        total = prior.logpdf(effects)
        for item, item_scores in scores.items():
            if len(answered := rows.dropna(subset=item)):
                p, answers = answer_probabilities(values, answered, item, item_scores, effects, mean, last_day)
                total = total + np.log(p[:, np.arange(len(answers)), answers]).sum(axis=1)
        return total

    return integrate(joint, np.asarray(start, float), np.sqrt(np.diag(prior.cov)), points)


def integrate(joint, start, scale, points):
    """log ∫ exp(joint), on a Gauss-Hermite grid laid by a quadratic through points around `start`."""
    size = len(start)
    moves = np.array([move for move in product((-1, 0, 1), repeat=size) if np.abs(move).sum() <= 2]) * 0.01 * scale
    pairs = np.triu_indices(size)
    design = np.column_stack([np.ones(len(moves)), moves, moves[:, pairs[0]] * moves[:, pairs[1]]])
    fitted = np.linalg.lstsq(design, joint(start + moves))[0]
    precision = np.zeros((size, size))
    precision[pairs] = -fitted[1 + size :]
    spread = np.linalg.inv(precision + precision.T)
    centre, root = start + spread @ fitted[1 : 1 + size], np.linalg.cholesky(spread)
    x, w = np.polynomial.hermite.hermgauss(points)
    grid = np.array(list(product(x, repeat=size)))
    weights = np.prod(list(product(w, repeat=size)), axis=1)
    terms = joint(centre + np.sqrt(2) * grid @ root.T) + (grid**2).sum(axis=1)
    return logsumexp(terms, b=weights) + np.log(np.linalg.det(np.sqrt(2) * root))


def loglik(fit, data, points, mean=plain_mean):
    """Of the fit, only its estimates are used, and its subjects' estimates as a place to start each grid."""
    frame = data.to_frame()
    frame = frame.rename(columns=dict(zip(frame.columns[:2], ["id", "day"], strict=True)))
    scores = {item.name: item.scores for item in fit.items}
    starts = fit.subject_estimates(data)

    def one(group):
        return subject_loglik(fit.values, group[1], scores, mean, frame["day"].max(), starts.loc[group[0]], points)

    return sum(map(one, frame.groupby("id")))
