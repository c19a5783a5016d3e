"""The model families. A new one is a folder beside these and a line in FAMILIES."""

from modelcore.families import irt_markov, longitudinal_irt, rate_severity
from modelcore.families.family import Family

FAMILIES: dict[str, Family] = {
    "irt-markov": irt_markov.FAMILY,
    "longitudinal-irt": longitudinal_irt.FAMILY,
    "rate-severity": rate_severity.FAMILY,
}
