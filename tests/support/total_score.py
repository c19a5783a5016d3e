"""A whole model family from its log-density alone: the total score, normal about each subject's own line."""

from typing import Literal

import numpy as np

from modelcore.common.types import DAYS_A_YEAR
from modelcore.data.dataset import Dataset
from modelcore.families.family import Family
from modelcore.fits.fit import Fit
from modelcore.fits.model import Model, Spec, Study
from modelcore.likelihood.marginal import Likelihood
from modelcore.likelihood.plain_response import PlainResponse
from modelcore.likelihood.predictor import Predictor
from modelcore.parameters.declaration import Parameter
from modelcore.parameters.random_effects import Effect, RandomEffects

LINE = [Parameter("baseline", "structural", "Total on day 0"), Parameter("change", "structural", "Change a year")]
NOISE = Parameter("noise", "variance", "SD about a subject's line", "positive")


class NormalTotals(PlainResponse):
    def __init__(self, data, mean, log_sd):
        super().__init__(data.starts, [mean, log_sd])
        self.totals = data.scores.sum(axis=1, dtype=float)[:, None]

    def row_log_density(self, rows, mean, log_sd):
        return -0.5 * ((self.totals[rows] - mean) / np.exp(log_sd)) ** 2 - log_sd - 0.5 * np.log(2 * np.pi)


class TotalSpec(Spec):
    model: Literal["total-score"] = "total-score"
    covariates: tuple[()] = ()  # it takes none
    random_slope: bool = True


class TotalModel(Model):
    spec: TotalSpec

    @property
    def random_effects(self):
        effects = [Effect("level", "the baseline", typical_sd=5), Effect("slope", "the change", typical_sd=2)]
        return RandomEffects(effects if self.spec.random_slope else effects[:1], correlated=True)

    def declared(self):
        return [*LINE, NOISE, *self.random_effects.parameters]

    def rows(self, data):
        return data.select([item.name for item in data.items], np.isfinite(data.scores).all(axis=1))

    def likelihood(self, rows):
        design = np.column_stack([np.ones(len(rows.days)), rows.days / DAYS_A_YEAR])
        mean = Predictor.linear(
            rows.subject, LINE, design, dict(zip(self.random_effects.names, design.T, strict=False))
        )
        return Likelihood([NormalTotals(rows, mean, Predictor.logarithm(rows.subject, NOISE))], self.random_effects)


class TotalFit(TotalModel, Fit):
    pass


def pose(data, spec, earlier):
    model = TotalModel(spec=spec)
    rows = model.rows(data)
    totals = rows.scores.sum(axis=1, dtype=float)
    sizes = {"subjects": len(rows.subject_ids), "rows": len(totals), "observations": len(totals)}
    study = Study(**sizes, observed="total", fingerprint=f"totals of {rows.fingerprint()}")
    start = {"baseline": totals.mean(), "noise": totals.std() / 2, "sd[level]": totals.std()}
    return model, study, model.objective(model.likelihood(rows), start)


FAMILY = Family(name="total-score", title="Total score", data=Dataset, spec=TotalSpec, fit=TotalFit, pose=pose)
