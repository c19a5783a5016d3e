"""What the model leaves unexplained: correlation between items, and between one answer and the next."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from modelcore.common.types import Array, Tables
from modelcore.data.dataset import Dataset
from modelcore.diagnostics.bands import Summary, generators, stacked
from modelcore.irt.model import IrtFit


class ResidualChecks:
    """Each replicate gets empirical Bayes estimates of its own, as the data did."""

    def __init__(self, fit: IrtFit, data: Dataset, seed: int = 0) -> None:
        self._fit, self._rows, self._seed = fit, fit.rows(data), seed
        # Only the mean correlation is used; 200,000 simulated rows give it to about 0.002.
        self.count = int(np.clip(np.ceil(200_000 / len(self._rows.days)), 4, 40))
        self.per_second = 1 / (2.5e-7 * self._rows.scores.size + 0.02)
        residuals = self._residuals(fit.codes(self._rows))
        self._between = pd.DataFrame(residuals.T).corr().to_numpy()
        self._lagged = self._lag_correlations(residuals)

    def _residuals(self, codes: Array) -> Array:
        rows = self._fit.with_codes(self._rows, codes)
        return rows.scores.T - self._fit.expected_scores(self._fit.values, rows)

    def _lag_correlations(self, residuals: Array) -> Array:
        correlations = np.full(len(residuals), np.nan)
        for index, (of_item, previous) in enumerate(zip(residuals, self._rows.previous_answers, strict=True)):
            if (previous >= 0).sum() > 2:
                with np.errstate(invalid="ignore"):
                    correlations[index] = np.corrcoef(of_item[previous >= 0], of_item[previous[previous >= 0]])[0, 1]
        return correlations

    def chunk(self, indices: range) -> Summary:
        replicates = self._fit.replicates(self._fit.values, self._rows, generators(self._seed, indices))
        return stacked([{"lagged": self._lag_correlations(self._residuals(codes))} for codes in replicates])

    def tables(self, chunks: Sequence[Summary]) -> Tables:
        simulated = pd.DataFrame(np.concatenate([chunk["lagged"] for chunk in chunks])).mean().to_numpy(float)
        titles = [item.title for item in self._fit.items]
        matrix = self._between.copy()
        np.fill_diagonal(matrix, simulated - self._lagged)
        pairs = pd.MultiIndex.from_product([titles, titles], names=["item", "other"]).to_frame(index=False)
        return {
            "correlations": pairs.assign(correlation=matrix.ravel()),
            "lagged": pd.DataFrame({"item": titles, "observed": self._lagged, "simulated": simulated}),
        }
