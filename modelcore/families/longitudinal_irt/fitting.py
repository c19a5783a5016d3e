"""Fitting the longitudinal IRT model, by maximum likelihood or by MCMC."""

from typing import cast

from modelcore.common.errors import refusal
from modelcore.common.types import Progress, Values
from modelcore.common.words import listing
from modelcore.data.dataset import Dataset
from modelcore.estimation.objective import Objective
from modelcore.estimation.surface import Surface
from modelcore.families.longitudinal_irt.model import VisitFit, VisitModel, VisitSpec
from modelcore.families.longitudinal_irt.priors import VisitPrior
from modelcore.families.longitudinal_irt.published import published_updrs
from modelcore.fits.fit import Fit
from modelcore.fits.model import Study
from modelcore.irt.fitting import estimate_oriented, objective_of
from modelcore.irt.preparation import Prepared, describe, prepare
from modelcore.likelihood.marginal import Integral
from modelcore.mcmc.chains import Settings
from modelcore.mcmc.sampling import sample
from modelcore.mcmc.whitening import Whitened


def structure(data: Dataset, spec: VisitSpec) -> tuple[VisitModel, Prepared]:
    """The model that a spec means for these data, before any estimation."""
    domains = spec.domain_items(data)
    if unknown := [part for part in spec.parts if part not in domains]:
        raise refusal(
            f"There is no domain {listing(unknown)}.", f"The data have {listing(filter(None, domains)) or 'none'}."
        )
    domains = {name: items for name, items in domains.items() if name in (spec.parts or domains)}
    domain_of = {item: name for name, items in domains.items() for item in items}
    if len(domain_of) < sum(map(len, domains.values())):
        raise refusal("An item is in two domains.", "Put each item in one.")
    if len(domains) > 2:
        raise refusal(f"There are {len(domains)} domains: {listing(domains)}.", "Fit one or two at a time.")
    published = {"MDS-UPDRS": published_updrs().item_bank("The illustrative MDS-UPDRS model")}
    prepared = prepare(data, spec, domain_of, published)
    rows = prepared.rows
    shared = {"interaction": spec.interaction, "time_name": "time" if len(rows.days) > len(rows.subject_ids) else None}
    severities = {
        name: prepared.severity.model_copy(update=shared | {"prefix": f"{name}." if name else ""})
        for name in domains
        if any(item.domain == name for item in prepared.items)
    }
    model = VisitModel(
        spec=spec, instrument=data.about.mapping.instrument, items=prepared.items, severities=severities,
        first_day=rows.days.min(), last_day=rows.days.max(),
    )  # fmt: skip
    return model.with_distinct_names(), prepared


def pose(data: Dataset, spec: VisitSpec, earlier: Fit | None = None) -> tuple[VisitModel, Study, Objective]:
    model, prepared = structure(data, spec)
    return model, describe(model, prepared.rows, prepared.notes), objective_of(model, prepared, {}, earlier)


def fit_visits(data: Dataset, spec: VisitSpec, earlier: Fit | None, progress: Progress) -> VisitFit:
    model, study, objective = pose(data, spec, earlier)
    fit = VisitFit(**dict(model), **estimate_oriented(model, objective, progress), study=study)
    return _by_mcmc(fit, objective, progress) if spec.method == "bayes" else fit


def _by_mcmc(fit: VisitFit, objective: Objective, progress: Progress) -> VisitFit:
    spec, surface, values = fit.spec, Surface(objective), _inner_point(fit, objective)
    discriminations = fit.table(derived=False).loc[[item.discrimination_name for item in fit.items]]
    is_clear = discriminations["lower"] > 0 if fit.converged else discriminations["estimate"] > 0.5
    prior = VisitPrior(objective, values, {name for name in discriminations.index[is_clear] if values[name] > 0})
    posterior = Whitened(cast(Integral, surface.at(surface.encode(values)).evaluation), prior)
    return cast(VisitFit, sample(fit, posterior, Settings(spec.chains, spec.warmup, spec.draws, spec.seed), progress))


def _inner_point(fit: VisitFit, objective: Objective) -> Values:
    """The maximum, moved off any boundary, where the priors have no mass. Without a maximum, the starting values."""
    values = fit.values if fit.converged else dict(objective.start)
    if any(parameter.status == "boundary" for parameter in fit.parameters.values()):
        for parameter in objective.parameters:
            if parameter.scale == "correlation":
                values[parameter.name] *= 0.7
            elif parameter.scale in ("positive", "sd"):
                values[parameter.name] = max(values[parameter.name], 0.2 * objective.start[parameter.name])
    return values | objective.fixed


def ladder(spec: VisitSpec, data: Dataset) -> list[Values]:
    """The paper's: with and without the interaction, and each of two domains alone."""
    variants: list[Values] = [{"parts": (), "interaction": True}]
    if spec.covariates:
        variants.append({"parts": (), "interaction": False})
    domains = spec.domain_items(data)
    return variants + [{"parts": (name,), "interaction": True} for name in domains if len(domains) == 2]
