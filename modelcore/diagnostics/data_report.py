"""What a study looks like before any model: who, for how long, what is missing, and how they scored."""

from typing import Any

import numpy as np
import pandas as pd

from modelcore.common.arguments import checks_kinds
from modelcore.common.arrays import ratio
from modelcore.common.types import DAYS_A_YEAR, Array, Tables
from modelcore.data.dataset import Data, Dataset
from modelcore.data.groups import EVERYONE
from modelcore.data.histories import Histories
from modelcore.diagnostics.baseline import characteristics
from modelcore.diagnostics.binning import bin_numbers, grouped

STILL_IN = "Still in the study"
DAYS_MISSED = "Days without an entry"
UNANSWERED = "Items left unanswered"
_BINS, _MOST_INDIVIDUALS, _MOST_POINTS, _MOST_EVENTS = 16, 40, 120, 6


@checks_kinds
def data_report(data: Data, by: str | None = None) -> Tables:
    """Describe a study before any model is fitted, as the page "Data report" does.

    Args:
        data: A `Dataset` or `Histories`, as `read` returns it. docs/data.md lists the settings of `read`.
        by: The name of a covariate whose baseline value puts the subjects in groups. A numeric one with
            more than six values is split at its median. By default all subjects are one group.

    Returns:
        Data frames by name. Every study has:

        - `summary`: headline figures, such as the number of subjects and their follow-up.
        - `baseline`: the subjects' characteristics, overall and by group, with p values if there are groups.
        - `missing`: by group and day, the share still in the study and, of a questionnaire, what went unanswered.
        - `changes`: how many rows `read` left out, merged or recoded, by reason.

        A questionnaire also has `items` (each item's mean, floor and ceiling), `scores` (how often each score was
        given), `totals` (the mean total over time) and `individuals` (the totals of up to 40 subjects).
        Events also have `counts` (the share of subjects by number of events) and `rates` (events a year).

    Raises:
        InputError: `by` is not a usable covariate.
    """
    covariates = data.baseline_covariates.reset_index(drop=True)
    by = by and str(data.covariate(by).name)
    groups = grouped(covariates[by]) if by else pd.Series(EVERYONE, covariates.index, "category")
    describe: Any = _of_answers if isinstance(data, Dataset) else _of_events
    tables, computed = describe(data, groups)
    changes = pd.DataFrame([dict(change) for change in data.about.changes], columns=["action", "rows", "reason"])
    computed = {f"{name} (computed)" if name in covariates else name: values for name, values in computed.items()}
    subjects = covariates.assign(**computed)
    return tables | {"baseline": characteristics(subjects, by), "changes": changes}


def _summary(figures: dict[str, str]) -> pd.DataFrame:
    return pd.DataFrame({"figure": list(figures), "value": list(figures.values())})


def _follow_up(last_days: Array) -> dict[str, str]:
    unit, days = ("years", DAYS_A_YEAR) if last_days.max() > 2 * DAYS_A_YEAR else ("days", 1)
    low, middle, high = np.round(np.percentile(last_days, [0, 50, 100]) / days, 1)
    return {
        "Subjects": f"{len(last_days):,}",
        f"Follow-up in {unit}, median (range)": f"{middle:g} ({low:g} to {high:g})",
    }


def _still_in(last_days: Array, groups: pd.Series) -> pd.DataFrame:
    days, parts = np.unique(np.linspace(0, max(last_days.max(), 0), 101)), []
    for group, group_last_days in pd.Series(last_days).groupby(groups):
        share = 1 - np.searchsorted(np.sort(group_last_days), days) / len(group_last_days)
        parts.append(pd.DataFrame({"measure": STILL_IN, "group": group, "day": days, "share": share}))
    return pd.concat(parts, ignore_index=True)


def _of_answers(data: Dataset, groups: pd.Series) -> tuple[Tables, dict[str, Array]]:
    last_days = data.days[data.starts[1:] - 1]
    unanswered = np.isnan(data.scores).mean(axis=1)
    rows = pd.DataFrame({"group": groups.array[data.subject], "bin": bin_numbers(data.days, _BINS), "day": data.days})

    def over_time(name: str, values: Array) -> pd.DataFrame:
        cells = rows.assign(**{name: values}).dropna().groupby(["group", "bin"])
        return cells.mean().assign(rows=cells.size()).reset_index().drop(columns="bin")

    missing = [_still_in(last_days, groups)]
    if data.is_diary:
        is_first = np.diff(data.subject, prepend=-1) != 0
        days_since_entry = np.where(is_first, 1, np.diff(np.floor(data.days), prepend=0))
        days_passed = over_time("share", days_since_entry)
        days_entered = over_time("share", (days_since_entry > 0).astype(float))
        share_entered = ratio(days_entered["share"].to_numpy(), days_passed["share"].to_numpy())
        missing.append(days_passed.assign(measure=DAYS_MISSED, share=1 - share_entered))
    missing.append(over_time("share", unanswered).assign(measure=UNANSWERED))
    domains = np.array([item.domain for item in data.items])
    totals = {str(name): data.scores[:, domains == name].sum(axis=1, dtype=float) for name in dict.fromkeys(domains)}
    figures = _follow_up(last_days) | {
        "Entries" if data.is_diary else "Visits": f"{len(data.days):,}",
        "Items": f"{len(data.items)}",
        "Answers": f"{data.answers:,}",
        UNANSWERED: f"{unanswered.mean():.1%}",
    }
    mean_totals = [over_time("mean", total).assign(domain=name) for name, total in totals.items()]
    tables = _score_frequencies(data) | {
        "summary": _summary(figures),
        "missing": pd.concat(missing, ignore_index=True)[["measure", "group", "day", "share"]],
        "totals": pd.concat(mean_totals, ignore_index=True),
        "individuals": _individuals(data, totals),
    }
    at_baseline = {f"Total of {name}" if name else "Total": total[data.baseline_rows] for name, total in totals.items()}
    return tables, at_baseline


def _score_frequencies(data: Dataset) -> Tables:
    frequencies, items = [], []
    for item, answers in zip(data.items, data.scores.T, strict=True):
        given = answers[np.isfinite(answers)].astype(int)
        counts = np.bincount(given - item.lowest, minlength=item.highest - item.lowest + 1)
        shares, scores = counts / max(len(given), 1), range(item.lowest, item.highest + 1)
        frequencies.append(pd.DataFrame({"item": item.title, "score": scores, "answers": counts, "share": shares}))
        items.append((item.title, len(given), 1 - len(given) / len(answers), shares @ scores, shares[0], shares[-1]))
    columns = ["item", "answers", "unanswered", "mean", "floor", "ceiling"]
    return {"scores": pd.concat(frequencies, ignore_index=True), "items": pd.DataFrame(items, columns=columns)}


def _individuals(data: Dataset, totals: dict[str, Array]) -> pd.DataFrame:
    """Some subjects, evenly spread over the IDs, and of a long diary every few days."""
    chosen = np.unique(np.linspace(0, len(data.subject_ids) - 1, _MOST_INDIVIDUALS).astype(int)).tolist()
    ranges = [np.arange(data.starts[index], data.starts[index + 1]) for index in chosen]
    rows = np.concatenate([subject_rows[:: len(subject_rows) // _MOST_POINTS + 1] for subject_rows in ranges])
    keys = pd.DataFrame({"subject": data.subject_ids[data.subject[rows]], "day": data.days[rows]})
    return pd.concat([keys.assign(total=total[rows], domain=name) for name, total in totals.items()]).dropna()


def _of_events(data: Histories, groups: pd.Series) -> tuple[Tables, dict[str, Array]]:
    events, years = data.distinct_events, data.years_at_risk
    counts = np.bincount(events["subject"], minlength=len(years))
    labels = [*map(str, range(_MOST_EVENTS)), f"{_MOST_EVENTS} or more"]
    kinds = pd.Categorical.from_codes(np.minimum(counts, _MOST_EVENTS), labels)
    shares = pd.crosstab(groups.rename("group"), pd.Series(kinds, name="events"), normalize="index", dropna=False)
    rates = []
    for group, group_years in pd.Series(years).groupby(groups):
        grades = events["grade"][events["subject"].isin(group_years.index)]
        by_grade = {f"Grade {name}": int((grades == index).sum()) for index, name in enumerate(data.about.grades)}
        sizes = {
            "group": group,
            "subjects": len(group_years),
            "years_at_risk": group_years.sum(),
            "events": len(grades),
        }
        rates.append(sizes | {"events_a_year": len(grades) / group_years.sum()} | by_grade)
    figures = _follow_up(data.last_days) | {
        "Years at risk": f"{years.sum():,.0f}",
        "Events": f"{len(events):,}",
        "Events a year": f"{len(events) / years.sum():.2f}",
        "Subjects without any": f"{(counts == 0).mean():.0%}",
    }
    tables = {
        "summary": _summary(figures),
        "missing": _still_in(data.last_days, groups),
        "counts": shares.stack().rename("share").reset_index().dropna(),
        "rates": pd.DataFrame(rates),
    }
    return tables, {"Years at risk": years}
