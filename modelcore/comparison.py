"""Fits side by side. Only fits of the same answers are ever ranked together."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from modelcore.fits import Fit

JOINED = " + "
COLUMNS = [
    "data",
    "parameters",
    "ofv",
    "delta_ofv",
    "aic",
    "bic",
    "dic",
    "rank",
    "health",
    "reference",
    "df",
    "p",
    "test",
]


def nesting(small: Fit, large: Fit) -> Literal["regular", "boundary"] | None:
    """Whether `small` is `large` with some parameters held, and whether one is held at the edge of its range."""
    if small.study.fingerprint != large.study.fingerprint or small.free >= large.free:
        return None
    inner, outer = small.restrictions_within(large), large.restrictions_within(large)
    if inner is None or outer is None:
        return None
    edge = False
    for name in inner.keys() | outer.keys():
        held = inner.get(name, small.when_absent(name))
        held_outside = outer.get(name, large.when_absent(name))
        if held_outside is not None and (held is None or not np.isclose(held, held_outside)):
            return None
        edge |= (
            held_outside is None and held == 0 and name in large.parameters and large.parameters[name].scale == "log"
        )
    return "boundary" if edge else "regular"


def compare(fits: Mapping[str, Fit] | Sequence[Fit], reference: str | None = None) -> pd.DataFrame:
    """A row for each fit. `data` numbers the sets of fits that used the same answers; `rank` is by AIC within one.

    ΔOFV and the likelihood-ratio test are against the set's reference: the one named, else its base model.
    Two domains fitted separately also get a row together, named by both, beside their joint fit.
    """
    named = dict(fits) if isinstance(fits, Mapping) else _by_title(fits)
    named |= _pairs_of_parts(named)
    rows = {}
    for number, fingerprint in enumerate(dict.fromkeys(fit.study.fingerprint for fit in named.values()), 1):
        same = {name: fit for name, fit in named.items() if fit.study.fingerprint == fingerprint}
        base = reference if reference in same else _base(same)
        ranked = sorted((name for name in same if _fair(same[name])), key=lambda name: same[name].aic)
        for name in [*ranked, *(name for name in same if name not in ranked)]:
            fit = same[name]
            rank = ranked.index(name) + 1 if name in ranked else None
            figures = [
                number,
                fit.free,
                fit.ofv,
                fit.ofv - same[base].ofv,
                fit.aic,
                fit.bic,
                fit.sampling and fit.sampling.dic,
                rank,
                fit.health,
                base,
            ]
            rows[name] = figures + ([None, None, "reference"] if name == base else _test(fit, same[base]))
    table = pd.DataFrame.from_dict(rows, "index", columns=COLUMNS).rename_axis("fit")
    return table.astype({"rank": "Int64", "df": "Int64", "p": float, "dic": float})


def _pairs_of_parts(fits: dict[str, Fit]) -> dict[str, Fit]:
    """Separate fits of two domains as the one model that they amount to: the joint one without its link."""
    joints = [fit.study for fit in fits.values() if len(fit.study.parts) == 2]
    pairs = {}
    for (name, one), (other_name, other) in combinations(fits.items(), 2):
        alike = one.spec.model_dump(exclude={"parts", "fixed"}) == other.spec.model_dump(exclude={"parts", "fixed"})
        whole = next((study for study in joints if study.parts == one.study.parts | other.study.parts), None)
        if alike and whole and len(one.study.parts) == len(other.study.parts) == 1:
            dic = {"dic": one.sampling.dic + other.sampling.dic} if one.sampling and other.sampling else {}
            together = {
                "study": whole, "loglik": one.loglik + other.loglik, "free": one.free + other.free,
                "parameters": one.parameters | other.parameters, "converged": one.converged and other.converged,
                "checks": one.checks + other.checks, "sampling": one.sampling and one.sampling.model_copy(update=dic),
            }  # fmt: skip
            pairs[f"{name}{JOINED}{other_name}"] = one.model_copy(update=together)
    return pairs


def _fair(fit: Fit) -> bool:
    return fit.converged and not fit.reuses_its_data


def _by_title(fits: Sequence[Fit]) -> dict[str, Fit]:
    titles = [fit.spec.title for fit in fits]
    return {
        f"{t} ({i + 1})" if titles.count(t) > 1 else t: fit for i, (t, fit) in enumerate(zip(titles, fits, strict=True))
    }


def _base(fits: dict[str, Fit]) -> str:
    """The fit that can be tested against the most others; of several, the smallest."""

    def merit(name: str) -> tuple[bool, int, int]:
        fit = fits[name]
        return (
            _fair(fit),
            sum("regular" in (nesting(fit, other), nesting(other, fit)) for other in fits.values()),
            -fit.free,
        )

    return max(fits, key=merit)


def _test(fit: Fit, reference: Fit) -> list[int | float | str | None]:
    small, large = sorted((fit, reference), key=lambda each: each.free)
    if not (fit.converged and reference.converged):
        return [None, None, "not converged"]
    if small.reuses_its_data != large.reuses_its_data:
        return [None, None, "items came from these data"]
    if (kind := nesting(small, large)) is None:
        return [None, None, "not nested"]
    df = large.free - small.free
    return [
        df,
        float(chdtrc(df, max(small.ofv - large.ofv, 0))),
        "nested" if kind == "regular" else "nested, at a boundary",
    ]
