"""Subjects' random effects against their covariates, to show what a model should include."""

import numpy as np
import pandas as pd
from scipy.special import fdtrc


def associations(estimates: pd.DataFrame, covariates: pd.DataFrame) -> pd.DataFrame:
    """The share of each effect's variance that each covariate explains, by a line or by groups, with the F test."""
    rows = []
    for name, values in covariates.reindex(estimates.index).items():
        known = values.dropna()
        is_groups = isinstance(known.dtype, pd.CategoricalDtype)
        df_model = known.nunique() - 1 if is_groups else 1
        df_residual = len(known) - df_model - 1
        for effect, effects in estimates.loc[known.index].items():
            if known.nunique() > 1 and df_residual > 0 and effects.std() > 0:
                share = (
                    effects.groupby(known).transform("mean").var() / effects.var()
                    if is_groups
                    else effects.corr(known) ** 2
                )
                unexplained = max(1 - share, np.finfo(float).eps)
                p = fdtrc(df_model, df_residual, share / df_model / (unexplained / df_residual))
                rows.append((name, effect, len(known), share, p))
    return pd.DataFrame(rows, columns=["covariate", "effect", "subjects", "explained", "p"])
