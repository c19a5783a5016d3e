"""What this model adds to `symptrace fit`."""

from collections.abc import Mapping
from typing import Any

from modelcore.families.family import Flag

FLAGS = (
    Flag("method", "maximum likelihood (the default), or MCMC", choices=("ml", "bayes")),
    Flag("parts", "the domains to fit, as in --parts part3", kind="names"),
    Flag("interaction", "covariates change the slope", kind="switch"),
    Flag("random_slope", "subjects differ in their slope", kind="switch"),
    Flag("until", "leave out visits after this start of therapy", metavar="COL"),
    Flag("seed", "of MCMC", kind="integer"),
)


def items_of_domains(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The user's own domains say which columns are items. The settings have not been checked yet."""
    domains = settings.get("domains")
    if not (domains and isinstance(domains, dict) and all(isinstance(items, list) for items in domains.values())):
        return {}
    return {"items": [item for items in domains.values() for item in items]}
