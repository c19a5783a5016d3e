"""The rows, items and terms that a spec asks for of a dataset."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from modelcore.common.errors import refusal
from modelcore.common.words import counted, listing
from modelcore.data.dataset import Dataset
from modelcore.data.groups import as_groups
from modelcore.fits.model import Study
from modelcore.irt.items import FittedItem, ItemBank, observed_items
from modelcore.irt.model import IrtModel, IrtSpec
from modelcore.irt.severity import Severity
from modelcore.parameters.variables import Role, Variable, code, described, matrix


class Prepared(NamedTuple):
    rows: Dataset
    items: list[FittedItem]
    severity: Severity
    borrowed: dict[str, float]
    notes: list[str]


def prepare(data: Dataset, spec: IrtSpec, domain_of: dict[str, str], published: dict[str, ItemBank]) -> Prepared:
    """`domain_of` holds the items that the family would fit; `published` has those that it can borrow, by name."""
    columns = [str(data.covariate(name).name) for name in spec.columns]
    if len(set(columns)) < len(columns):
        raise refusal(f"A column is used twice among {listing(columns)}.", "Name each covariate, and the arm, once.")
    if spec.control and not spec.treatment:
        raise refusal("A control is named, but no randomised arm.", "Name the arm's column too.")
    bank = spec.items_from
    if isinstance(bank, str):
        if bank.upper() not in published:
            raise refusal(
                f"There is no published model “{bank}”.", f"Take the items from {listing(published)}, or a fit."
            )
        bank = published[bank.upper()]
    wanted = data.select(spec.items).items if spec.items else data.items
    usable, notes = spec.selection(data)
    chosen = data.select([item.name for item in wanted if item.name in domain_of], usable)
    items, borrowed = bank.lend(chosen.items) if bank else (observed_items(chosen), {})
    items = [item.model_copy(update={"domain": domain_of[item.name]}) for item in items]
    rows = chosen.select([item.name for item in items])
    if len(rows.subject_ids) < 2:
        cause = (
            "Fewer than two subjects have answers to fit."
            if items or not chosen.answers
            else "No item has more than one score."
        )
        raise refusal(cause, "Check the subject and item columns, and any covariate with missing values.")
    if constant := [item.name for item in chosen.items if item.name not in {kept.name for kept in items}]:
        notes.append(f"Left out, because the answer never varies: {listing(constant)}.")
    notes += _score_notes(items, rows) + ([f"{bank.source} gave the item parameters."] if bank else [])

    variables: list[Variable] = []
    references = {str(data.covariate(name).name): level for name, level in spec.references.items()}
    for column in columns:
        is_arm = spec.treatment is not None and column == columns[-1]
        varies = rows.varies_within_subjects(column)
        if is_arm and varies:
            raise refusal("A subject's arm changes over time.", "Use it as a covariate instead.", column=column)
        values = rows.covariates[column]
        if column == data.stage_column and not values.isin([0, 1]).all():
            values = as_groups(values)
        role: Role = "arm" if is_arm else "varying" if varies else "baseline"
        variables += code(values, role, references.get(column), spec.control if is_arm else None)
    variables = [
        variable.model_copy(update={"centred": not variable.binary})
        for variable in described(variables, rows.covariates.iloc[rows.baseline_rows])
    ]
    patterns, counts = np.unique(matrix(variables, rows.covariates)[rows.baseline_rows], axis=0, return_counts=True)
    control = None
    if arms := spec.arms_among(variables):
        notes.append(arms.note)
        control = next(
            (i for i, each in enumerate(variables) if each.role == "arm" and each.level == arms.control), None
        )
    severity = Severity(
        variables=variables, treatment=spec.treatment, control=control, anchored=bank is not None,
        patterns=patterns.tolist(), shares=(counts / counts.sum()).tolist(),
    )  # fmt: skip
    if patient := severity.patient([index for index, each in enumerate(variables) if each.role != "arm"]):
        notes.append(f"Severity, its slope and the items' difficulties are those of a patient with {patient}.")
    return Prepared(rows, items, severity, borrowed, notes)


def _score_notes(items: Sequence[FittedItem], rows: Dataset) -> list[str]:
    unused, moved = [], []
    for item, answers in zip(items, rows.scores.T, strict=True):
        if absent := sorted(set(range(item.lowest, item.highest + 1)) - set(item.scores)):
            unused.append(f"{item.name} ({listing(absent)})")
        if count := int((np.isfinite(answers) & ~np.isin(answers, item.scores)).sum()):
            moved.append(f"{item.name} ({counted(count, 'answer')})")
    notes = [f"Scores that were never given have no threshold: {listing(unused, 50)}."] if unused else []
    return notes + ([f"Counted as the nearest score that has a threshold: {listing(moved, 50)}."] if moved else [])


def describe(model: IrtModel, rows: Dataset, notes: Sequence[str]) -> Study:
    coded = model.with_codes(rows, model.codes(rows))
    parts = {
        name: coded.select([item.name for item in model.items_of(name)]).fingerprint()
        for name in model.severities
        if name
    }
    return Study(
        subjects=len(rows.subject_ids), rows=len(rows.days), observations=rows.answers, notes=notes,
        fingerprint=coded.fingerprint(), parts=parts, simulated=rows.about.simulated,
    )  # fmt: skip
