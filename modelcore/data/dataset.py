"""Checked data, ready to fit."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import BinaryIO, ClassVar, TypeVar

import numpy as np
import pandas as pd

from modelcore.common.arrays import run_starts
from modelcore.common.errors import refusal
from modelcore.common.types import Array, Frozen
from modelcore.common.words import counted, listing
from modelcore.data.ledger import Change
from modelcore.data.mapping import Mapping
from modelcore.instruments import Instrument, instruments

MAX_GROUPS = 20
_DIARY_GAP = 3.0  # days; answers further apart than this are taken for visits


def simulated_ids(count: int) -> Array:
    return np.array([f"SIM-{number:04}" for number in range(1, count + 1)], object)


class Item(Frozen):
    name: str  # the column, as uploaded
    number: str = ""
    label: str = ""
    lowest: int
    highest: int
    domain: str = ""

    @property
    def title(self) -> str:
        return f"{self.number} {self.label}" if self.label else self.name


AnyItem = TypeVar("AnyItem", bound=Item)


def named_subsets(instrument: str | None, items: Sequence[AnyItem]) -> dict[str, list[AnyItem]]:
    """The named subsets of a known questionnaire whose items are all among these."""
    by_number = {item.number: item for item in items}
    subsets = instruments()[instrument].subsets if instrument in instruments() else {}
    return {
        name: [by_number[number] for number in numbers]
        for name, numbers in subsets.items()
        if set(numbers) <= set(by_number)
    }


class Description(Frozen):
    """All of a dataset but its rows."""

    mapping: Mapping
    items: tuple[Item, ...] = ()
    grades: tuple[str, ...] = ()  # of events
    notes: tuple[str, ...] = ()  # what import dropped, merged or assumed
    changes: tuple[Change, ...] = ()  # the notes that count rows
    opposed: tuple[str, ...] = ()  # items that may be reverse-keyed
    unusable: dict[str, str] = {}  # columns that cannot be covariates, and why
    simulated: bool = False
    exported: bool = False  # it came with a fit, not from the files that `mapping` reads


@dataclass(frozen=True, eq=False, repr=False)
class Data:
    """What every kind of study has."""

    noun: ClassVar[str] = "data"

    about: Description
    subject_ids: Array
    covariates: pd.DataFrame  # numbers, or categoricals

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.summary}>"

    @property
    def summary(self) -> str:
        raise NotImplementedError

    @property
    def baseline_covariates(self) -> pd.DataFrame:
        """By subject ID; of a covariate that varies, the first known value."""
        raise NotImplementedError

    def to_frame(self) -> pd.DataFrame:
        raise NotImplementedError

    def write(self, file: BinaryIO) -> None:
        self._write(self.to_frame(), file)

    def _write(self, rows: pd.DataFrame, file: BinaryIO) -> None:
        """Parquet, with the description in its metadata."""
        rows.attrs = self.about.model_dump(mode="json")
        rows.to_parquet(file, index=False)

    def covariate(self, name: str) -> pd.Series:
        for column in self.covariates:
            if column.casefold() == name.casefold():
                return self.covariates[column]
        if name in self.about.unusable:
            raise refusal(self.about.unusable[name], "Correct the column, or leave it out.", column=name)
        choices = f"Choose from {listing(self.covariates, 30)}." if self.covariates.size else "The data have none."
        raise refusal(f"There is no covariate “{name}”.", choices)


@dataclass(frozen=True, eq=False, repr=False)
class Dataset(Data):
    """Questionnaire answers: a row for each subject and time, sorted by both."""

    noun = "a questionnaire's answers"

    subject: Array  # each row's position in `subject_ids`
    days: Array  # since the subject's baseline
    scores: Array  # rows × items; NaN is unanswered

    @property
    def summary(self) -> str:
        sizes = {"subject": len(self.subject_ids), "item": len(self.items), "answer": self.answers}
        parts = [counted(size, noun) for noun, size in sizes.items()]
        if self.days.size:
            parts.append(f"days {self.days.min():.0f} to {self.days.max():.0f}".replace("-", "−"))
        return ", ".join(parts)

    @property
    def baseline_covariates(self) -> pd.DataFrame:
        return self.covariates.groupby(self.subject).first().set_axis(self.subject_ids)

    @property
    def items(self) -> tuple[Item, ...]:
        return self.about.items

    @property
    def answers(self) -> int:
        return int(np.isfinite(self.scores).sum())

    @cached_property
    def is_diary(self) -> bool:
        gaps = np.diff(self.days)[np.diff(self.subject) == 0]
        return bool(gaps.size and np.median(gaps) <= _DIARY_GAP)

    @cached_property
    def starts(self) -> Array:
        """Subject i has the rows starts[i]:starts[i + 1]."""
        return run_starts(self.subject)

    @cached_property
    def previous_answers(self) -> Array:
        """Items × rows: the row in which the subject last answered that item, or −1."""
        previous = np.full(self.scores.T.shape, -1)
        for previous_rows, answers in zip(previous, self.scores.T, strict=True):
            rows = np.flatnonzero(np.isfinite(answers))
            previous_rows[rows[1:]] = np.where(self.subject[rows[1:]] == self.subject[rows[:-1]], rows[:-1], -1)
        return previous

    @property
    def instrument(self) -> Instrument | None:
        return instruments().get(self.about.mapping.instrument or "")

    @property
    def stage_column(self) -> str | None:
        return next((name for name in self.covariates if self.instrument and self.instrument.is_stage(name)), None)

    @cached_property
    def baseline_rows(self) -> Array:
        """Each subject's row nearest to day 0."""
        return pd.Series(np.abs(self.days)).groupby(self.subject).idxmin().to_numpy()

    def varies_within_subjects(self, name: str) -> bool:
        return bool(self.covariate(name).groupby(self.subject).nunique().max() > 1)

    def select(self, items: Sequence[str], keep: Array | bool = True) -> "Dataset":
        """Some items and rows. Rows and subjects left without an answer go."""
        position = {item.name: index for index, item in enumerate(self.items)}
        if unknown := [name for name in items if name not in position]:
            raise refusal(f"The data have no item {listing(unknown)}.", f"Choose from {listing(position, 50)}.")
        columns = sorted({position[name] for name in items})
        rows = np.isfinite(self.scores[:, columns]).any(axis=1) & keep
        present, subject = np.unique(self.subject[rows], return_inverse=True)
        return replace(
            self,
            about=self.about.model_copy(update={"items": tuple(self.items[index] for index in columns)}),
            subject_ids=self.subject_ids[present],
            subject=subject,
            days=self.days[rows],
            scores=self.scores[rows].take(columns, axis=1),
            covariates=self.covariates[rows].reset_index(drop=True),
        )

    def fingerprint(self) -> str:
        """Equal for two datasets exactly when they hold the same answers at the same times."""
        names = "\0".join(item.name for item in self.items).encode()
        arrays = (
            self.subject.astype("<i8"),
            self.days.astype("<f8"),
            np.nan_to_num(self.scores, nan=0.5).astype("<f4"),
        )
        return hashlib.sha256(names + b"".join(array.tobytes() for array in arrays)).hexdigest()[:16]

    def to_frame(self) -> pd.DataFrame:
        """The wide table, under the uploaded column names, with time in days."""
        mapping = self.about.mapping
        keys = pd.DataFrame(
            {mapping.subject: self.subject_ids[self.subject], mapping.time or "days since baseline": self.days}
        )
        scores = pd.DataFrame(self.scores, columns=[item.name for item in self.items]).astype("Int16")
        return pd.concat([keys, scores, self.covariates], axis=1)

    @classmethod
    def from_stored(cls, about: Description, rows: pd.DataFrame) -> "Dataset":
        """`rows` are laid out as `to_frame` gives them: subject, day, the items, then the covariates."""
        subject, ids = pd.factorize(rows.iloc[:, 0])
        days = rows.iloc[:, 1].to_numpy(copy=True)
        items_end = 2 + len(about.items)
        scores = np.ascontiguousarray(rows.iloc[:, 2:items_end].to_numpy(np.float32, na_value=np.nan))
        return cls(about, ids.to_numpy(object), rows.iloc[:, items_end:], subject, days, scores)
