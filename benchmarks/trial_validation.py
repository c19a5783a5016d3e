"""Type I error, textbook power and the extrapolated curve of the what-if simulations. It exits with 1 on a miss."""

import json
import secrets
import sys

import numpy as np
from scipy.stats import nct, norm, t

import modelcore
from tests.support.helpers import ROOT

EXAMPLES = ("exacerbations", "updrs", "exact")
SEED = secrets.randbelow(10**6)


def scenario(name, **changes):
    settings = json.loads((ROOT / "docs" / "scenarios" / f"{name}.json").read_text("utf-8"))
    return modelcore.what_if(settings, seed=SEED, **changes)


def verdict(name, measured, wanted, tolerance, more=""):
    holds = abs(measured - wanted) <= tolerance + 1e-9
    print(f"{name:<72}{measured:7.1%} against {wanted:6.1%}  {'ok' if holds else 'MISSED'} {more}", flush=True)
    return holds


def type_one_errors():
    for name in EXAMPLES:
        for row in scenario(f"{name}_null", trials=2000).power()["summary"].itertuples():
            more = f"({row.failed} failed fits; coverage {row.coverage:.1%})"
            yield verdict(f"No effect, {name}, {row.analysis}", row.power, 0.05, 0.015, more)


def two_sided(noncentrality):
    return norm.cdf(noncentrality - 1.96) + norm.cdf(-noncentrality - 1.96)


def textbook_events():
    """Everyone alike and followed for a year, so that counts are Poisson and first events exponential."""
    alike = {
        name: 0 for name in modelcore.published_macro().values if name.startswith("rate.") and "treated" not in name
    }
    overrides, rates = alike | {"shape": 1, "var[rate]": 0}, np.array([1.2, 1.2 * 0.7])
    power = scenario("exacerbations", overrides=overrides, base_rate=1.2, dropout=0, trials=1000).power()["summary"]
    power = power.set_index("analysis")["power"]
    poisson = two_sided(-np.log(0.7) / np.sqrt((1 / (100 * rates)).sum()))
    yield verdict("Poisson counts, negative binomial", power["negative_binomial"], poisson, 0.05)
    schoenfeld = two_sided(-np.log(0.7) * np.sqrt(100 * (1 - np.exp(-rates)).sum() / 4))
    yield verdict("Schoenfeld's formula, time to first event", power["first_event"], schoenfeld, 0.05)
    case = scenario(
        "exacerbations", overrides=alike | {"shape": 1, "var[rate]": 0.3}, base_rate=1.2, dropout=0, trials=1000
    )
    keene = two_sided(-np.log(0.7) / np.sqrt(((1 / rates + np.expm1(0.3)) / 100).sum()))
    yield verdict("Keene's formula, negative binomial", case.power()["summary"]["power"][1], keene, 0.05)


def textbook_ancova():
    """Without missed visits, the MMRM at the last one is the analysis of covariance."""
    for name, last, trials in (("updrs", 730, 1000), ("exact", 57, 1500)):
        case = scenario(name, dropout=0, compliance=1, trials=trials)
        arms = [dict(arm) | {"size": 5000} for arm in case.scenario.arms]
        large = scenario(name, dropout=0, compliance=1, arms=arms).trial().to_frame()
        large["total"] = large.filter(regex="^NP3|^item").sum(axis=1)
        before, after = (
            large[rows].groupby("id")["total"].mean() for rows in (large["day"] <= 0, large["day"] >= last)
        )
        terms = np.column_stack([large.groupby("id")["arm"].first() == "Active", np.ones(len(before)), before])
        residual_sd = np.sqrt(np.linalg.lstsq(terms, after.to_numpy(float))[1][0] / len(after))
        row = case.power()["summary"].iloc[1]
        wanted = nct.sf(t.ppf(0.975, 197), 197, abs(row["truth"]) / (residual_sd * np.sqrt(2 / 100)))
        yield verdict(f"The t test of an ANCOVA, {name}, MMRM", row["power"], wanted, 0.05)


def extrapolations():
    for name, size, trials in (("exacerbations", 200, 1500), ("updrs", 50, 1000), ("exact", 50, 800)):
        case = scenario(name, trials=trials)
        curves = case.power()["curves"]
        arms = [dict(arm) | {"size": size} for arm in case.scenario.arms]
        for row in scenario(name, arms=arms, trials=trials).power()["summary"].itertuples():
            curve = curves[curves["analysis"] == row.analysis]
            extrapolated = np.interp(2 * size, curve["patients"], curve["power"])
            more = f"(bias {row.bias:.3f} of {row.truth:.3f}; coverage {row.coverage:.1%})"
            yield verdict(
                f"From 200 to {2 * size} patients, {name}, {row.analysis}", extrapolated, row.power, 0.05, more
            )


if __name__ == "__main__":
    print("Seed", SEED)
    checks = {check.__name__: check for check in (type_one_errors, textbook_events, textbook_ancova, extrapolations)}
    sys.exit(not all([holds for name in sys.argv[1:] or checks for holds in checks[name]()]))  # noqa: C419
