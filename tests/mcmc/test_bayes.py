"""The posterior against a plain formula and Stan."""

import json

import numpy as np
import psutil
import pytest
from scipy import stats

import modelcore
from modelcore.estimation.surface import Surface
from modelcore.families.longitudinal_irt.fitting import pose
from modelcore.families.longitudinal_irt.priors import VisitPrior
from modelcore.mcmc.whitening import Whitened
from tests.support import slow_visits
from tests.support.helpers import REFERENCE
from tests.support.running import until

ITEMS = ["NP2DRES", "NP2RISE", "NP3FACXP", "NP3BRADY"]


@pytest.fixture(scope="module")
def small():
    return modelcore.example("longitudinal-irt", seed=3, subjects=80).select(ITEMS)


def posterior_of(data, **settings):
    fit = modelcore.fit(data, **settings)
    objective = pose(data, fit.spec)[2]
    surface = Surface(objective)
    values = objective.start | {name: value for name, value in fit.values.items() if fit.roles()[name] != "variance"}
    prior = VisitPrior(objective, values, {"a[NP2DRES]", "a[NP3BRADY]"})
    return fit, prior, Whitened(surface.at(surface.encode(values)).evaluation, prior)


def test_the_log_density_is_the_plain_formula(small):
    fit, prior, posterior = posterior_of(small, covariates=["hy2"])
    frame = small.to_frame().assign(years=small.days / 365)
    names = fit.random_effects.names

    def plain(position):
        coordinates = posterior.unfold(position).coordinates
        standard = posterior.unfold(position).standard
        values = prior.values(coordinates)
        effects = standard @ np.linalg.cholesky(slow_visits.covariance(values, names)).T
        total = stats.norm.logpdf(standard).sum()
        total += sum(
            slow_visits.conditional(values, fit.items, rows, effects[[i]], names)[0]
            for i, rows in frame.groupby(small.subject)
        )
        for name, value in values.items():
            if name in ("a[NP2DRES]", "a[NP3BRADY]"):
                total += stats.lognorm.logpdf(value, 1.5)
            elif not name.startswith("corr"):  # LKJ(1) is flat
                total += stats.norm.logpdf(value, scale={"a[": 2, "sd": 2.5}.get(name[:2], 10))
        steps = 1e-6 * np.eye(len(coordinates))
        slopes = [
            np.subtract(*([*prior.values(coordinates + sign * step).values()] for sign in (1, -1))) / 2e-6
            for step in steps
        ]
        # A subject's v follows its own four coordinates linearly.
        moves = [np.r_[0 * coordinates, np.tile(unit, len(standard))] for unit in np.eye(4)]
        spreads = np.stack([posterior.unfold(position + move).standard - standard for move in moves], axis=2)
        return total + np.linalg.slogdet(slopes)[1] + np.linalg.slogdet(spreads)[1].sum()

    positions = np.random.default_rng(0).normal(size=(3, posterior.size))
    assert np.ptp([posterior.log_density(position)[0] - plain(position) for position in positions]) < 1e-5


@pytest.mark.parametrize(
    "settings",
    [
        {"covariates": ["hy2", "age"]},
        {"covariates": ["age"], "items_from": "MDS-UPDRS", "fixed": {"part2.time": 0.2, "sd[part3.slope]": 0.4}},
        {
            "parts": ["part2", "part3"],
            "random_slope": False,
            "treatment": {"arm": "hy2", "gradual": True},
            "fixed": {"part2.onset": 90},
        },
    ],
    ids=str,
)
def test_the_gradient_is_the_log_densitys(small, settings):
    posterior = posterior_of(small, **settings)[2]
    position, direction = 0.5 * np.random.default_rng(0).normal(size=(2, posterior.size))
    above, below = (posterior.log_density(position + sign * 1e-5 * direction)[0] for sign in (1, -1))
    assert posterior.log_density(position)[1] @ direction == pytest.approx((above - below) / 2e-5, rel=1e-4)


@pytest.fixture(scope="module")
def bayes(visits400):
    return modelcore.fit(visits400, covariates=["hy2"], method="bayes", warmup=150, draws=500)


def test_agrees_with_stan(bayes):
    stan = json.loads((REFERENCE / "visits400.stan.json").read_text())
    table = bayes.table(derived=False)
    assert bayes.converged and bayes.sampling.divergences == 0 and table["ess"].min() > 200
    assert set(table.index) == set(stan["mean"])
    assert ((table["estimate"] - table.index.map(stan["mean"])).abs() / table["se"]).max() < 0.4
    assert table["se"].to_dict() == pytest.approx(stan["sd"], rel=0.25)


def test_summaries_are_those_of_the_draws(bayes):
    draws, row = bayes.draws()["b[NP3GAIT,2]"], bayes.table().loc["b[NP3GAIT,2]"]
    assert [row.estimate, row.se, row.lower] == pytest.approx([draws.mean(), draws.std(), draws.quantile(0.025)])
    assert len(draws) == 1000 and modelcore.load_fit(bayes.model_dump_json()) == bayes


def test_effects_and_bands_are_those_of_the_draws_too(bayes):
    figures, draws = ["estimate", "se", "lower", "upper", "p"], bayes.draws(derived=False)
    rate = modelcore.rates(bayes, "hy2").set_index(["domain", "effect", "scale"]).loc["part3", "hy2: 0", "severity"]
    assert rate[figures].tolist() == pytest.approx(bayes.table().loc["part3.time", figures].tolist())

    curve = modelcore.item_curves(bayes, "NP3GAIT", "cumulative").query("score == 2").iloc[60]
    level = draws["part3.hy2"] * bayes.population[1][1]
    chances = stats.logistic.cdf(draws["a[NP3GAIT]"] * (curve.severity + level - level.mean()) - draws["c[NP3GAIT,2]"])
    assert [curve.lower, curve.upper] == pytest.approx(np.quantile(chances, [0.025, 0.975]), rel=1e-3)


def test_dic_counts_about_as_many_parameters_as_the_data_determine(bayes, visits400):
    """For a normal posterior, each subject adds its number of effects less the trace of its covariance in v."""
    spread = bayes.likelihood(visits400).at_values(bayes.values).posterior.root
    assert bayes.sampling.effective_parameters == pytest.approx(230 + 4 * 400 - (spread**2).sum(), rel=0.03)


def test_views_work_on_a_bayesian_fit(bayes, visits400):
    assert modelcore.item_curves(bayes, "NP3GAIT")[["lower", "upper"]].notna().all(axis=None)
    assert modelcore.rates(bayes, "hy2")["se"].gt(0).all() and modelcore.effects(bayes, 365)["se"].gt(0).all()
    assert len(modelcore.predictive_checks(bayes, visits400, replicates=10)["totals"])


def test_a_seed_repeats_the_draws_and_progress_can_stop_them(small):
    settings = {"method": "bayes", "draws": 30, "warmup": 30, "random_slope": False}
    assert modelcore.fit(small, **settings).draws().equals(modelcore.fit(small, **settings).draws())

    def stop(message, share):
        if share is not None:
            raise KeyboardInterrupt

    others = set(psutil.Process().children())
    with pytest.raises(KeyboardInterrupt):
        modelcore.fit(small, method="bayes", draws=10_000, progress=stop)
    until(lambda: set(psutil.Process().children()) <= others, 30)
