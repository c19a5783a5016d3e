"""The items whose total a trial is judged on."""

import numpy as np

from modelcore.common.errors import refusal
from modelcore.common.words import listing
from modelcore.data.dataset import named_subsets
from modelcore.irt.items import FittedItem
from modelcore.irt.model import IrtFit

ALL_ITEMS = "All items"


def named_endpoints(fit: IrtFit) -> dict[str, list[FittedItem]]:
    """The default first: the domain with most items."""
    domains = sorted(filter(None, fit.severities), key=lambda domain: -len(fit.items_of(domain)))
    named = {domain: fit.items_of(domain) for domain in domains} | (
        {ALL_ITEMS: list(fit.items)} if len(domains) != 1 else {}
    )
    return named | named_subsets(fit.instrument, fit.items)


def endpoint_items(fit: IrtFit, endpoint: str | tuple[str, ...] | None) -> list[FittedItem]:
    named = named_endpoints(fit)
    if not endpoint:
        return next(iter(named.values()))
    if isinstance(endpoint, str):
        if endpoint not in named:
            raise refusal(f"There is no endpoint “{endpoint}”.", f"Choose from {listing(named)}, or list its items.")
        return named[endpoint]
    chosen = [fit.item(name) for name in endpoint]
    return [item for item in fit.items if item in chosen]


def points_per_theta(fit: IrtFit, domain: str) -> float:
    """How far a domain's expected total moves with θ, around the population's middle."""
    theta = fit.severities[domain].level(fit.values) + np.array([-1.0, 1.0])
    return max(float(np.diff(fit.expected_total(fit.values, domain, theta))[0] / 2), 1e-3)
