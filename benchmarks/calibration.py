"""Simulate and refit many studies of each model: bias, coverage, failures, and how much the checks' bands hold."""

import argparse
import secrets
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from joblib import Parallel, delayed, parallel_config

import modelcore
from modelcore.common.compiled import cores, serially
from modelcore.diagnostics.bands import share_inside
from modelcore.families import families
from modelcore.families.rate_severity.published import SPEC as EVENTS

CHECKED = 40  # studies of each setting that also get predictive checks
VISIT_ITEMS = [
    "NP2DRES",
    "NP2RISE",
    "NP2WALK",
    "NP2HOBB",
    "NP2EAT",
    "NP3BRADY",
    "NP3FACXP",
    "NP3RIGN",
    "NP3GAIT",
    "NP3SPCH",
]


class Setting(NamedTuple):
    model: str
    size: dict[str, int]
    spec: dict[str, Any] = {}
    items: list[str] | None = None
    answered: float = 1.0  # the share of single answers that is kept


SETTINGS = {
    "diary": Setting("irt-markov", {"subjects": 127, "days": 84}),
    "diary-small": Setting(
        "irt-markov", {"subjects": 30, "days": 90}, items=["item2", "item7", "item8", "item9", "item11"]
    ),
    "diary-sparse": Setting(
        "irt-markov", {"subjects": 80, "days": 90}, items=["item2", "item7", "item8", "item9", "item11"], answered=0.25
    ),
    "visits": Setting("longitudinal-irt", {"subjects": 400}, {"covariates": ["hy2"]}),
    "visits-small": Setting("longitudinal-irt", {"subjects": 60}, {"covariates": ["hy2"]}, VISIT_ITEMS),
    "visits-sparse": Setting("longitudinal-irt", {"subjects": 200}, {"covariates": ["hy2"]}, VISIT_ITEMS, 0.5),
    "events": Setting("rate-severity", {"subjects": 1107}, dict(EVENTS)),
    "events-small": Setting("rate-severity", {"subjects": 200}, dict(EVENTS)),
    "events-sparse": Setting("rate-severity", {"subjects": 600, "days": 120}, dict(EVENTS)),
}


def simulated(setting, seed):
    if setting.model == "rate-severity":
        data = modelcore.example(setting.model, seed=seed, subjects=setting.size["subjects"])
        return modelcore.read(data.to_frame(), last_day=setting.size.get("days"))
    data = modelcore.example(setting.model, seed=seed, **setting.size)
    scores = np.where(np.random.default_rng(seed).random(data.scores.shape) < setting.answered, data.scores, np.nan)
    return replace(data, scores=scores).select(setting.items or [item.name for item in data.items])


def true_values(setting, fit):
    truth = families()[setting.model].published.load().values
    if "met_end" in truth:  # it is the value on the study's last day
        truth["met_end"] = np.interp(fit.last_day, [0, 365], [truth["met_start"], truth["met_end"]])
    return {name: truth[name] for name in fit.values}


def loglik_at(fit, data, values):
    """With a rule that the next one confirms, as the fit's own is."""
    likelihood = fit.likelihood(fit.rows(data))
    posterior = likelihood.at_values(values).posterior
    everyone = np.arange(len(likelihood.work))
    return posterior.refine(np.full(len(everyone), -1), np.zeros(len(everyone)), 10 * likelihood.tolerances)[1].sum()


def one_study(name, seed, with_checks):
    setting = SETTINGS[name]
    with serially():
        data = simulated(setting, seed)
        fit = modelcore.fit(data, **{"model": setting.model} | setting.spec)
        truth = true_values(setting, fit)
        found = {"seed": seed, "converged": fit.converged, "seconds": fit.seconds}
        if with_checks:
            known = {
                name: fitted.model_copy(update={"estimate": truth[name]}) for name, fitted in fit.parameters.items()
            }
            tables = modelcore.predictive_checks(
                fit.model_copy(update={"parameters": known}), data, replicates=200, seed=seed + 2
            )
            found |= {f"inside {name}": share_inside(table) for name, table in tables.items() if "lower" in table}
        if not fit.converged:
            return found | {"why": " ".join(check.message for check in fit.checks if check.status == "failed")}, None
        found["worse"] = fit.loglik < loglik_at(fit, data, truth) - 0.05
    is_irt = setting.model != "rate-severity"  # c, since b has no usable interval near a = 0
    table = fit.table(derived=not is_irt)
    return found, table[["estimate", "se", "lower", "upper"]].assign(
        truth=pd.Series(truth if is_irt else fit.derived(truth))
    )


def summary(name, results):
    studies = pd.DataFrame([found for found, _ in results])
    tables = pd.concat([table for _, table in results])
    tables = tables.assign(
        covered=tables["truth"].between(tables["lower"], tables["upper"]), error=tables["estimate"] - tables["truth"]
    )
    summary = tables.groupby(level=0, sort=False).agg(
        truth=("truth", "mean"),
        bias=("error", "mean"),
        sd=("error", "std"),
        se=("se", "median"),
        coverage=("covered", "mean"),
        fits=("error", "size"),
    )
    summary = summary[summary["fits"] >= len(studies) / 2]
    structural = summary[~summary.index.str.match(r"[ac]\[")]
    print(
        f"\n{name}: {SETTINGS[name].size}, {len(studies)} studies, median {studies['seconds'].median():.2f} s on one "
        "core"
    )
    print(structural.drop(columns="fits").to_string(float_format="{:.3f}".format, index_names=False))
    print(
        f"Converged: {studies['converged'].mean():.1%}. At a worse optimum than the truth's: "
        f"{(studies['worse'] == 1).sum()}."
    )
    print(
        f"Mean coverage: {summary['coverage'].mean():.1%} of all parameters, "
        f"{structural['coverage'].mean():.1%} of the structural ones."
    )
    print(f"Lowest structural coverage: {structural['coverage'].min():.1%} ({structural['coverage'].idxmin()}).")
    print(f"Largest structural bias: {(structural['bias'] / structural['sd']).abs().max():.2f} SD.")
    inside = studies.filter(like="inside").dropna(axis=1, thresh=min(len(studies), CHECKED) // 2).mean()
    print("Inside the bands:", ", ".join(f"{check[7:]} {share:.1%}" for check, share in inside.items()), flush=True)
    for study in studies[~studies["converged"]].head(8).itertuples():
        print(f"  Seed {study.seed} failed after {study.seconds:.0f} s: {study.why[:150]}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("settings", nargs="*", default=list(SETTINGS), help=", ".join(SETTINGS))
    parser.add_argument("--studies", type=int, default=200)
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    arguments = parser.parse_args()
    print("Seed", arguments.seed)
    with parallel_config("loky", inner_max_num_threads=1), Parallel(cores()) as parallel:
        for name in arguments.settings:
            jobs = (
                delayed(one_study)(name, arguments.seed + 3 * index, index < CHECKED)
                for index in range(arguments.studies)
            )
            summary(name, parallel(jobs))


if __name__ == "__main__":
    main()
