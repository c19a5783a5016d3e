"""A column as groups."""

import numpy as np
import pandas as pd

from modelcore.data.arms import control_first

EVERYONE = "All subjects"


def as_groups(values: pd.Series) -> pd.Series:
    """A column as categories with text labels. They keep their order, except that a control group comes first."""
    codes, distinct = pd.factorize(values, sort=True)
    labels = [label if isinstance(label, str) else f"{label:.12g}" for label in distinct]
    ordered = control_first(labels)
    places = {label: place for place, label in enumerate(ordered)}
    recoded = np.array([*map(places.__getitem__, labels), -1])[codes]
    return pd.Series(pd.Categorical.from_codes(recoded, ordered, validate=False), values.index, name=values.name)
