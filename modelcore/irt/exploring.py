"""Which items say most about whom, and how much of that a shorter form keeps. No data are needed."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from modelcore.common.arguments import checks_kinds
from modelcore.common.errors import refusal
from modelcore.common.types import Tables
from modelcore.common.words import listing
from modelcore.irt.model import IrtFit

_GROUPS = (
    (10, "Among the healthiest tenth"), (33, "Among healthier patients"), (66, "Among typical patients"),
    (89, "Among sicker patients"), (100, "Among the sickest tenth"),
)  # fmt: skip


@checks_kinds
def likely_answers(fit: IrtFit, percentile: float) -> pd.DataFrame:
    """How a patient of some severity answers.

    Args:
        fit: A fit of an item response model.
        percentile: Of the population's severity at baseline.

    Returns:
        A row for each item, the most informative of each domain first, with its `information`, its `expected_score`
        and a column with the chance of each score.
    """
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
    for domain, of_domain in answers.groupby("domain", sort=False):
        best, *rest = of_domain["item"].map(names)
        words = f"{best} tells patients apart best" + (f" in {domain}" if len(fit.severities) > 1 else "")
        if rest:
            words += f", then {' and '.join(rest[:2])}"
        parts.append(words + (f"; {rest[-1]} says least" if len(rest) > 2 and len(fit.severities) == 1 else ""))
    group = next(name for limit, name in _GROUPS if percentile <= limit)
    return f"{group}, {'. '.join(parts)}."


def _information(fit: IrtFit, domain: str, percentiles: np.ndarray) -> pd.DataFrame:
    values = fit.values
    theta = fit.severities[domain].at_percentile(values, percentiles)
    return pd.DataFrame({item.name: item.information(values, theta) for item in fit.items_of(domain)})


def _across(span: tuple[float, float]) -> np.ndarray:
    """Equally likely patients."""
    if not 0 <= span[0] < span[1] <= 100:
        raise refusal("The range of percentiles is empty, or not within 0 to 100.", "Correct it.")
    return span[0] + (np.arange(400) + 0.5) / 400 * (span[1] - span[0])


@checks_kinds
def best_items(fit: IrtFit, count: int, span: tuple[float, float] = (0, 100), domain: str | None = None) -> list[str]:
    """The items with most information. Information adds up, so no other set of their number has more.

    Args:
        fit: A fit of an item response model.
        count: How many items.
        span: The range of the population's percentiles that they should serve.
        domain: The domain to choose from; the first by default.

    Returns:
        The items' columns, the best first.
    """
    return _information(fit, fit.domain(domain), _across(span)).mean().nlargest(count).index.tolist()


@checks_kinds
def short_form(
    fit: IrtFit, items: Sequence[str], span: tuple[float, float] = (0, 100), domain: str | None = None
) -> Tables:
    """What a short form keeps of the full one.

    Args:
        fit: A fit of an item response model.
        items: The columns of the short form's items, all of one domain.
        span: The range of the population's percentiles that the summary is over.
        domain: The items' domain, which is needed only without items.

    Returns:
        The tables `curves`, by percentile, and `summary`, each with both forms' `information`, `se` and `reliability`.
        Reliability is 1 − error variance / population variance, the error variance being
        1 / (information + 1 / population variance).
    """
    domain = fit.domain(domain) if domain is not None or not items else fit.item(items[0]).domain
    if foreign := [name for name in items if fit.item(name).domain != domain]:
        raise refusal(f"{listing(foreign)} are not in {domain}.", "Make a short form of one domain at a time.")
    variance = fit.severities[domain].baseline_variance(fit.values)

    def measures(percentiles: np.ndarray) -> pd.DataFrame:
        by_item = _information(fit, domain, percentiles)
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
    summary.insert(0, "items", [len(set(items)), len(fit.items_of(domain))])
    summary.insert(2, "information_kept", summary["information"] / summary["information"].iloc[1])
    return {"curves": measures(np.arange(1.0, 100)).reset_index(drop=True), "summary": summary.reset_index()}
