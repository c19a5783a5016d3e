"""A fit by MCMC: what its draws say, and whether they can be trusted."""

import numpy as np

from modelcore.common.types import Array, Progress
from modelcore.common.words import counted, listing
from modelcore.estimation import health
from modelcore.estimation.estimate import Fitted
from modelcore.estimation.health import ROBUST_ERRORS, Check
from modelcore.fits.fit import Fit, Sampling
from modelcore.mcmc.chains import Settings, run_chains
from modelcore.mcmc.joint import joint_gradient
from modelcore.mcmc.whitening import Whitened

_ENOUGH_ESS = 400


def sample(fit: Fit, posterior: Whitened, settings: Settings, progress: Progress) -> Fit:
    """A maximum-likelihood fit, with its estimates replaced by the posterior's."""
    chains = run_chains(posterior, list(fit.parameters), settings, progress)
    draws, deviances = np.split(np.array([chain.draws for chain in chains]), [-1], axis=2)
    means = (np.sum(parts, axis=0) / deviances.size for parts in zip(*(chain.sums for chain in chains), strict=True))
    effective = deviances.mean() + 2 * joint_gradient(posterior.likelihood, *means)[0]
    divergences = sum(chain.divergences for chain in chains)
    return _summarised(
        fit, draws, divergences=divergences, dic=deviances.mean() + effective, effective_parameters=effective
    )


def _summarised(fit: Fit, draws: Array, **figures: float) -> Fit:
    from arviz_stats.base import array_stats

    values = dict(zip(fit.parameters, draws.transpose(2, 0, 1), strict=True))
    every = values | fit.derived(values)
    moving = {name: drawn for name, drawn in every.items() if np.ptp(drawn) > 1e-9 * np.abs(drawn).max()}
    r_hat, ess = (
        dict(zip(moving, measure(np.array(list(moving.values()))), strict=True))
        for measure in (array_stats.rhat, array_stats.ess)
    )
    sampling = Sampling(chains=len(draws), draws=draws.astype("<f4").tobytes(), r_hat=r_hat, ess=ess, **figures)
    checks = _checks([name for name in values if name in moving], sampling)
    parameters = {
        name: Fitted(estimate=values[name].mean()) if name in moving else old for name, old in fit.parameters.items()
    }
    free = [name in moving for name in values]
    covariance = np.cov(draws.reshape(-1, len(values)).T) * np.outer(free, free)
    converged = all(check.status != "failed" for check in checks)
    of_likelihood = (health.CONVERGENCE, health.HESSIAN, health.BOUNDARIES, ROBUST_ERRORS)
    kept = [check for check in fit.checks if check.name not in of_likelihood]
    if not fit.converged:
        message = (
            "Maximum likelihood did not converge, so some estimates rest on the priors, and OFV and AIC mean little."
        )
        kept.append(Check(name="Likelihood", status="warning", message=message))
    else:
        kept.append(_model_errors_suffice(fit))
    fields = {"parameters": parameters, "covariance": covariance.tolist() if converged else None}
    return fit.model_copy(update=fields | {"sampling": sampling, "converged": converged, "checks": (*checks, *kept)})


def _model_errors_suffice(by_likelihood: Fit) -> Check:
    """A posterior takes the model to be right. The jackknife at the maximum shows whether that matters."""
    table = by_likelihood.table(derived=False)
    ratios = (table["se"] / table["model_se"]).dropna().sort_values(ascending=False)
    if len(wide := ratios[ratios > health.MUCH_WIDER]):
        message = (
            f"Subjects differ more than the model says, so credible intervals are up to {ratios.max():.1f} times too "
            f"narrow, for {listing(wide.index, 5)}. The intervals of a maximum-likelihood fit allow for this."
        )
        return Check(name=ROBUST_ERRORS, status="warning", message=message)
    message = f"Errors from the differences between subjects are at most {ratios.max():.1f} times the model's."
    return Check(name=ROBUST_ERRORS, status="ok", message=message)


def _checks(names: list[str], sampling: Sampling) -> list[Check]:
    worst = max(sampling.r_hat[name] for name in names)
    fewest = min(sampling.ess[name] for name in names)
    apart = [name for name in names if sampling.r_hat[name] > 1.01]
    scarce = [name for name in names if sampling.ess[name] < _ENOUGH_ESS]
    missed = " Part of the posterior may be missed." if sampling.divergences else ""

    def advice(names: list[str]) -> str:
        return f" Take more draws, for {listing(names, 4)}." if names else ""

    return [
        Check(
            name="Chains agree",
            status="failed" if worst > 1.1 else "warning" if apart else "ok",
            message=f"The largest R-hat is {worst:.3f}.{advice(apart)}",
        ),
        Check(
            name="Effective draws",
            status="warning" if scarce else "ok",
            message=f"The smallest bulk ESS is {fewest:,.0f}.{advice(scarce)}",
        ),
        Check(
            name="Divergences",
            status="warning" if sampling.divergences else "ok",
            message=f"{counted(sampling.divergences, 'draw')} diverged.{missed}",
        ),
    ]
