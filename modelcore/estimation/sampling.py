"""NUTS by nutpie, and what its draws say."""

import warnings
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from modelcore.base import Array, Progress, counted, listing
from modelcore.compiled import cores
from modelcore.estimation.whitening import Whitened
from modelcore.fits import Check, Fit, Parameter, Sampling

_ENOUGH_ESS = 400


class Settings(NamedTuple):
    chains: int
    warmup: int
    draws: int
    seed: int


class _Chain:
    """Turns a chain's positions into draws. The subjects' effects are summed for DIC, and never stored."""

    def __init__(self, posterior: Whitened, names: list[str], warmup: int) -> None:
        self._posterior, self._names, self._warmup = posterior, names, warmup
        self.seen = 0
        self.sums: list[Any] = [0.0, 0.0]

    def __call__(self, position: Array) -> dict[str, Array]:
        """The named parameters, then the deviance."""
        self.seen += 1
        if self.seen <= self._warmup:
            return {"named": np.zeros(len(self._names) + 1)}
        values, *arguments = self._posterior.natural(position)
        self.sums = [total + part for total, part in zip(self.sums, arguments, strict=True)]
        return {
            "named": np.array(
                [*(values[name] for name in self._names), -2 * self._posterior.likelihood.gradient(*arguments)[0]]
            )
        }


def sample(fit: Fit, posterior: Whitened, settings: Settings, progress: Progress) -> Fit:
    """A maximum-likelihood fit, with its estimates replaced by the posterior's."""
    with warnings.catch_warnings(action="ignore"):  # slow to import, and ArviZ greets whoever does
        import nutpie
        from nutpie.compiled_pyfunc import from_pyfunc

    chains: list[_Chain] = []

    def new_chain(*_: int) -> _Chain:
        chain = _Chain(posterior, list(fit.parameters), settings.warmup)
        chains.append(chain)
        return chain

    model = from_pyfunc(
        posterior.size, lambda: posterior.log_density, new_chain, [np.dtype(float)], [(len(fit.parameters) + 1,)],
        ["named"], make_initial_point_fn=lambda seed: np.random.default_rng(seed).standard_normal(posterior.size),
    )  # fmt: skip
    sampler = nutpie.sample(
        model, draws=settings.draws, tune=settings.warmup, chains=settings.chains, cores=cores(), seed=settings.seed,
        progress_bar=False, save_warmup=False, blocking=False,
    )  # fmt: skip
    trace, total = None, settings.chains * (settings.warmup + settings.draws)
    try:
        while trace is None:
            seen = sum(chain.seen for chain in chains)
            progress(f"Sampling: {seen:,} of {total:,} draws, with warm-up", seen / total)
            with suppress(TimeoutError):
                trace = sampler.wait(timeout=0.25)
    except BaseException:
        sampler.cancel()
        raise

    draws, deviances = np.split(np.asarray(trace.posterior["named"]), [-1], axis=2)
    means = (np.asarray(sum(parts)) / deviances.size for parts in zip(*(chain.sums for chain in chains), strict=True))
    effective = deviances.mean() + 2 * posterior.likelihood.gradient(*means)[0]
    divergences = int(np.asarray(trace.sample_stats["diverging"]).sum())
    return _summarised(
        fit, draws, divergences=divergences, dic=deviances.mean() + effective, effective_parameters=effective
    )


def _summarised(fit: Fit, draws: Array, **figures: float) -> Fit:
    from arviz_stats.base import array_stats

    values = dict(zip(fit.parameters, draws.transpose(2, 0, 1), strict=True))
    moving = {
        name: own for name, own in (values | fit.derived(values)).items() if np.ptp(own) > 1e-9 * np.abs(own).max()
    }
    r_hat, ess = (
        dict(zip(moving, measure(np.array(list(moving.values()))), strict=True))
        for measure in (array_stats.rhat, array_stats.ess)
    )
    sampling = Sampling(chains=len(draws), draws=draws.astype("<f4").tobytes(), r_hat=r_hat, ess=ess, **figures)
    checks = _checks([name for name in values if name in moving], sampling)
    parameters = {
        name: Parameter(estimate=values[name].mean(), scale=old.scale) if name in moving else old
        for name, old in fit.parameters.items()
    }
    free = [name in moving for name in values]
    covariance = np.cov(draws.reshape(-1, len(values)).T) * np.outer(free, free)
    converged = all(check.status != "failed" for check in checks)
    of_likelihood = ("Convergence", "Hessian", "Boundaries", "Sandwich errors")
    kept = [check for check in fit.checks if check.name not in of_likelihood]
    if not fit.converged:
        message = (
            "Maximum likelihood did not converge, so some estimates rest on the priors, and OFV and AIC mean little."
        )
        kept.append(Check(name="Likelihood", status="warning", message=message))
    fields = {"parameters": parameters, "covariance": covariance.tolist() if converged else None, "sandwich": None}
    return fit.model_copy(update=fields | {"sampling": sampling, "converged": converged, "checks": (*checks, *kept)})


def _checks(names: list[str], sampling: Sampling) -> list[Check]:
    worst = max(sampling.r_hat[name] for name in names)
    fewest = min(sampling.ess[name] for name in names)
    apart = [name for name in names if sampling.r_hat[name] > 1.01]
    scarce = [name for name in names if sampling.ess[name] < _ENOUGH_ESS]
    advice = " Take more draws, for {}."
    return [
        Check(
            name="Chains agree",
            status="failed" if worst > 1.1 else "warning" if apart else "ok",
            message=f"The largest R-hat is {worst:.3f}." + advice.format(listing(apart, 4)) * bool(apart),
        ),
        Check(
            name="Effective draws",
            status="warning" if scarce else "ok",
            message=f"The smallest bulk ESS is {fewest:,.0f}." + advice.format(listing(scarce, 4)) * bool(scarce),
        ),
        Check(
            name="Divergences",
            status="warning" if sampling.divergences else "ok",
            message=f"{counted(sampling.divergences, 'draw')} diverged."
            + " Part of the posterior may be missed." * bool(sampling.divergences),
        ),
    ]
