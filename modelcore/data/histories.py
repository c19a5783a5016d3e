"""Checked event histories, ready to fit."""

from dataclasses import dataclass, replace
from typing import BinaryIO

import numpy as np
import pandas as pd

from modelcore.common.types import DAYS_A_YEAR, Array
from modelcore.common.words import counted
from modelcore.data.dataset import Data, Description, simulated_ids
from modelcore.data.mapping import Mapping


@dataclass(frozen=True, eq=False, repr=False)
class Histories(Data):
    """Times are days since each subject's entry. `covariates` has a row for each subject."""

    noun = "events"

    spans: pd.DataFrame  # subject, start, stop: the time at risk, sorted
    events: pd.DataFrame  # subject, day, grade (a position in `about.grades`, or −1), sorted
    died: Array

    @property
    def summary(self) -> str:
        sizes = f"{counted(len(self.subject_ids), 'subject')}, {counted(len(self.distinct_events), 'event')}"
        return f"{sizes}, {self.years_at_risk.sum():,.0f} years at risk"

    @property
    def baseline_covariates(self) -> pd.DataFrame:
        return self.covariates.set_axis(self.subject_ids)

    @property
    def distinct_events(self) -> pd.DataFrame:
        return self.events.sort_values(["subject", "day", "grade"]).drop_duplicates(["subject", "day"], keep="last")

    @property
    def years_at_risk(self) -> Array:
        return np.bincount(self.spans["subject"], self.spans["stop"] - self.spans["start"]) / DAYS_A_YEAR

    @property
    def last_days(self) -> Array:
        return self.spans.groupby("subject")["stop"].max().to_numpy()

    def select(self, keep: Array) -> "Histories":
        """Some subjects."""
        if keep.all():
            return self
        position = np.cumsum(keep) - 1

        def of_kept_subjects(rows: pd.DataFrame) -> pd.DataFrame:
            kept = rows[keep[rows["subject"]]]
            return kept.assign(subject=position[kept["subject"]]).reset_index(drop=True)

        covariates = self.covariates[keep].reset_index(drop=True)
        return replace(
            self,
            subject_ids=self.subject_ids[keep],
            covariates=covariates,
            spans=of_kept_subjects(self.spans),
            events=of_kept_subjects(self.events),
            died=self.died[keep],
        )

    def to_frame(self) -> pd.DataFrame:
        """A row for each event and one for each end of follow-up. Gaps in the time at risk do not show."""
        ends = pd.DataFrame({"subject": range(len(self.subject_ids)), "day": self.last_days, "grade": -1, "event": 0})
        rows = pd.concat([self.events.assign(event=1), ends]).sort_values(["subject", "day"], kind="stable")
        columns = {
            "id": self.subject_ids[rows["subject"]],
            "day": rows["day"].to_numpy(),
            "event": rows["event"].to_numpy(),
        }
        if self.about.grades:
            columns["severity"] = np.array([*self.about.grades, None])[rows["grade"]]
        if self.died.any():
            columns["died"] = self.died[rows["subject"]].astype(int)
        return pd.concat([pd.DataFrame(columns), self.covariates.iloc[rows["subject"]].reset_index(drop=True)], axis=1)

    def write(self, file: BinaryIO) -> None:
        """Spans, then events, each with its subject's ID, death and covariates."""
        rows = pd.concat([self.spans, self.events], ignore_index=True)
        rows = rows.assign(id=self.subject_ids[rows["subject"]], died=self.died[rows["subject"]])
        covariates = self.covariates.iloc[rows["subject"]].reset_index(drop=True)
        self._write(pd.concat([rows, covariates.add_prefix("covariate ")], axis=1), file)

    @classmethod
    def simulated(cls, people: pd.DataFrame, last_days: Array, events: pd.DataFrame, graded: bool) -> "Histories":
        """Of people who are at risk from entry to their last day, and do not die."""
        grades = ("mild", "severe") if graded else ()
        about = Description(mapping=Mapping(kind="events"), grades=grades, simulated=True)
        spans = pd.DataFrame({"subject": range(len(people)), "start": 0.0, "stop": last_days})
        return cls(about, simulated_ids(len(people)), people, spans, events, np.zeros(len(people), bool))

    @classmethod
    def from_stored(cls, about: Description, rows: pd.DataFrame) -> "Histories":
        spans = rows.dropna(subset="stop")
        first = rows.drop_duplicates("subject").reset_index(drop=True)
        events = rows.dropna(subset="day")[["subject", "day", "grade"]].astype({"grade": int}).reset_index(drop=True)
        covariates = first.filter(regex="^covariate ").rename(columns=lambda name: name.removeprefix("covariate "))
        return cls(
            about,
            first["id"].to_numpy(object),
            covariates,
            spans[["subject", "start", "stop"]],
            events,
            first["died"].to_numpy(bool),
        )
