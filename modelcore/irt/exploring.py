"""Which items say most about whom, and how much of that a shorter form keeps. No data are needed."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from modelcore.common.errors import refusal
from modelcore.common.types import Tables
from modelcore.common.words import listing
from modelcore.irt.model import IrtFit

_GROUPS = (
    (10, "Among the healthiest tenth"), (33, "Among healthier patients"), (66, "Among typical patients"),
    (89, "Among sicker patients"), (100, "Among the sickest tenth"),
)  # fmt: skip


def likely_answers(fit: IrtFit, percentile: float) -> pd.DataFrame:
    """The chance of each score of each item, the most informative item of each domain first."""
    values, rows = fit.values, []
    for domain, severity in fit.severities.items():
        theta = severity.at_percentile(values, np.array([percentile]))
        items = fit.items_of(domain)
        amounts = np.array([item.information(values, theta)[0] for item in items])
        for rank, index in enumerate(np.argsort(-amounts, kind="stable"), 1):
            item, chances = items[index], items[index].probabilities(values, theta)[0]
            about = {"domain": domain, "rank": rank, "item": item.title, "information": amounts[index]}
            rows.append(
                about | {"expected_score": chances @ item.scores} | dict(zip(item.scores, chances, strict=True))
            )
    table = pd.DataFrame(rows)
    return table[[*table.columns[:5], *sorted(table.columns[5:])]]


def sentence(fit: IrtFit, answers: pd.DataFrame, percentile: float) -> str:
    """What `likely_answers` shows, in words."""
    names = {item.title: f"“{item.label or item.name}”" for item in fit.items}
    parts = []
    for domain, own in answers.groupby("domain", sort=False):
        best, *rest = own["item"].map(names)
        words = f"{best} tells patients apart best" + (f" in {domain}" if len(fit.severities) > 1 else "")
        words += f", then {' and '.join(rest[:2])}" * bool(rest)
        parts.append(words + (f"; {rest[-1]} says least" if len(rest) > 2 and len(fit.severities) == 1 else ""))
    group = next(name for limit, name in _GROUPS if percentile <= limit)
    return f"{group}, {'. '.join(parts)}."


def _domain(fit: IrtFit, domain: str | None) -> str:
    if domain is not None and domain not in fit.severities:
        raise refusal(f"There is no domain “{domain}”.", f"Choose from {listing(fit.severities)}.")
    return next(iter(fit.severities)) if domain is None else domain


def _information(fit: IrtFit, domain: str, percentiles: np.ndarray) -> pd.DataFrame:
    values = fit.values
    theta = fit.severities[domain].at_percentile(values, percentiles)
    return pd.DataFrame({item.name: item.information(values, theta) for item in fit.items_of(domain)})


def _across(span: tuple[float, float]) -> np.ndarray:
    """Equally likely patients."""
    if not 0 <= span[0] < span[1] <= 100:
        raise refusal("The range of percentiles is empty, or not within 0 to 100.", "Correct it.")
    return span[0] + (np.arange(400) + 0.5) / 400 * (span[1] - span[0])


def best_items(fit: IrtFit, count: int, span: tuple[float, float] = (0, 100), domain: str | None = None) -> list[str]:
    """Those with most information over a range of percentiles. Information adds up, so no other set has more."""
    return _information(fit, _domain(fit, domain), _across(span)).mean().nlargest(count).index.tolist()


def short_form(
    fit: IrtFit, items: Sequence[str], span: tuple[float, float] = (0, 100), domain: str | None = None
) -> Tables:
    """Beside the full form: `curves` by percentile, and a `summary` over the range.

    Reliability is 1 − error variance / population variance, the error variance being 1 / (information + 1 / that).
    """
    own = _domain(fit, domain) if domain is not None or not items else fit.item(items[0]).domain
    if foreign := [name for name in items if fit.item(name).domain != own]:
        raise refusal(f"{listing(foreign)} are not in {own}.", "Make a short form of one domain at a time.")
    variance = fit.severities[own].baseline_variance(fit.values)

    def measures(percentiles: np.ndarray) -> pd.DataFrame:
        by_item = _information(fit, own, percentiles)
        forms = {"Short form": by_item[list(dict.fromkeys(items))].sum(axis=1), "Full form": by_item.sum(axis=1)}
        table = pd.concat(
            [
                pd.DataFrame({"form": name, "percentile": percentiles, "information": total})
                for name, total in forms.items()
            ]
        )
        return table.assign(
            se=table["information"].where(table["information"] > 0) ** -0.5,
            reliability=1 - 1 / (1 + variance * table["information"]),
        )

    summary = measures(_across(span)).groupby("form", sort=False).mean().drop(columns="percentile")
    summary.insert(0, "items", [len(set(items)), len(fit.items_of(own))])
    summary.insert(2, "information_kept", summary["information"] / summary["information"].iloc[1])
    return {"curves": measures(np.arange(1.0, 100)).reset_index(drop=True), "summary": summary.reset_index()}
