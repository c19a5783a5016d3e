"""A questionnaire study's subjects at baseline."""

import pandas as pd

from modelcore.data.dataset import Dataset
from modelcore.diagnostics.baseline import characteristics
from modelcore.irt.model import IrtFit


def baseline_table(fit: IrtFit, data: Dataset, by: str | None = None) -> pd.DataFrame:
    """Covariates and totals at each fitted subject's visit nearest to day 0, as text, with a test between groups."""
    rows = fit.rows(data)
    totals = {f"Total of {domain}" if domain else "Total": fit.totals(rows, domain) for domain in fit.severities}
    return characteristics(pd.concat([rows.covariates, pd.DataFrame(totals)], axis=1).iloc[rows.baseline_rows], by)
