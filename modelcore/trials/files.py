"""One simulated trial as a table that Symptrace, or NONMEM, reads."""

import numpy as np
import pandas as pd

from modelcore.data.dataset import Data, Dataset


def nonmem_table(trial: Data) -> pd.DataFrame:
    """All numbers: a group is its position from 0, and an item its position from 1."""
    wide = trial.to_frame()
    wide = wide.assign(**{name: groups.cat.codes for name, groups in wide.select_dtypes("category").items()})
    wide = wide.assign(id=pd.factorize(wide["id"])[0] + 1).rename(columns={"id": "ID", "day": "TIME", "arm": "ARM"})
    if not isinstance(trial, Dataset):
        grades = {grade: index for index, grade in enumerate(trial.about.grades)}
        wide = wide.assign(**({"severity": wide["severity"].map(grades)} if grades else {}))
        return wide.rename(columns={"event": "EVENT", "severity": "SEVERE"})
    names = [item.name for item in trial.items]
    rows = wide.drop(columns=names).iloc[np.repeat(np.arange(len(wide)), len(names))].reset_index(drop=True)
    rows.insert(2, "ITEM", np.tile(np.arange(1, len(names) + 1), len(wide)))
    rows.insert(3, "DV", trial.scores.ravel().astype(int))
    rows.insert(4, "MDV", 0)
    return rows
