"""Subjects' random effects against their covariates, to show what a model should include."""

import numpy as np
import pandas as pd
from scipy.special import fdtrc


def associations(estimates: pd.DataFrame, covariates: pd.DataFrame) -> pd.DataFrame:
    """The share of each effect's variance that each covariate explains, by a line or by groups, with the F test."""
    found = []
    for name, values in covariates.reindex(estimates.index).items():
        known = values.dropna()
        is_groups = isinstance(known.dtype, pd.CategoricalDtype)
        used = known.nunique() - 1 if is_groups else 1
        left = len(known) - used - 1
        for effect, own in estimates.loc[known.index].items():
            if known.nunique() > 1 and left > 0 and own.std() > 0:
                share = own.groupby(known).transform("mean").var() / own.var() if is_groups else own.corr(known) ** 2
                p = fdtrc(used, left, share / used / (max(1 - share, np.finfo(float).eps) / left))
                found.append((name, effect, len(known), share, p))
    return pd.DataFrame(found, columns=["covariate", "effect", "subjects", "explained", "p"])
