"""A column as groups."""

import numpy as np
import pandas as pd

from modelcore.common.types import Array
from modelcore.data.arms import control_first

EVERYONE = "All subjects"


def group_codes(values: pd.Series) -> tuple[Array, list[str]]:
    """Each row's place among the groups' text labels, or −1. They keep their order, except that a control is first."""
    codes, distinct = pd.factorize(values, sort=True)
    labels = [label if isinstance(label, str) else f"{label:.12g}" for label in distinct]
    ordered = control_first(labels)
    places = {label: place for place, label in enumerate(ordered)}
    return np.array([*map(places.__getitem__, labels), -1])[codes], ordered


def as_groups(values: pd.Series) -> pd.Series:
    """Those groups as categories."""
    return pd.Series(pd.Categorical.from_codes(*group_codes(values), validate=False), values.index, name=values.name)
