"""A column as groups."""

import pandas as pd

from modelcore.data.arms import control_first

EVERYONE = "All subjects"


def as_groups(values: pd.Series) -> pd.Series:
    """A column as categories with text labels. They keep their order, except that a control group comes first."""
    groups = values.astype("category").cat.remove_unused_categories()
    groups = groups.cat.rename_categories(lambda label: label if isinstance(label, str) else f"{label:.12g}")
    return groups.cat.reorder_categories(control_first(groups.cat.categories))
