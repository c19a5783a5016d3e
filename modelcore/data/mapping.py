"""How to read an upload: which column means what, and the user's answers to what the files leave open."""

from collections.abc import Sequence
from typing import Literal, get_args

from pydantic import Field

from modelcore.common.errors import refusal
from modelcore.common.types import DAYS_A_YEAR, Frozen
from modelcore.common.words import listing

TimeUnit = Literal["hours", "days", "weeks", "months", "years", "dates"]
TIME_UNITS: tuple[str, ...] = get_args(TimeUnit)
DAYS_IN = {"hours": 1 / 24, "days": 1.0, "weeks": 7.0, "months": DAYS_A_YEAR / 12, "years": DAYS_A_YEAR}
OTHER_INSTRUMENT = "other"
BASELINES = {
    "zero": "time 0 in the file",
    "day_one": "time 1 in the file, which has no time 0",
    "first_answer": "each subject's first answered day",
    "visit": "the baseline visit",
    "entry": "each subject's date of entry",
}
MEDICATION = {"off": "OFF or untreated", "on": "ON or untreated", "prefer_off": "OFF if there is one, else ON"}


class ItemDefinition(Frozen):
    """An item of the user's own questionnaire. The range is as the file codes it."""

    label: str = Field("", max_length=200)
    lowest: int | None = Field(None, ge=-1000, le=1000)
    highest: int | None = Field(None, ge=-1000, le=1000)
    domain: str = Field("", max_length=40)


class Mapping(Frozen):
    """A field left out is recognised, or asked for where the files cannot tell. A column of "" says there is none."""

    kind: Literal["questionnaire", "events"] | None = None
    sheets: tuple[str, ...] | None = None
    subject: str | None = None
    time: str | None = None
    time_unit: TimeUnit | None = None
    entry: str | None = None  # the date that is time 0
    missing: tuple[str, ...] = ()
    day_first: bool | None = None
    decimal: Literal[".", ","] | None = None
    where: dict[str, tuple[str, ...]] = {}  # keep only these values of these columns
    first_day: float | None = None
    last_day: float | None = None
    # Of a questionnaire.
    layout: Literal["wide", "long"] | None = None
    item_column: str | None = None
    score_column: str | None = None
    visit: str | None = None  # a subject's rows with one label here are one visit, at their earliest time
    baseline: Literal["zero", "day_one", "first_answer", "visit", "entry"] | None = None
    items: tuple[str, ...] | None = None
    instrument: str | None = None
    definitions: dict[str, ItemDefinition] = {}
    score_range: tuple[int, int] | None = None  # as the file codes them
    score_shift: int = Field(0, ge=-1000, le=1000)
    recode: dict[str, int] = {}  # a cell's text, and the score that it stands for
    reverse: tuple[str, ...] = ()
    repeats: Literal["first", "last", "drop"] | None = None
    state: str | None = None  # ON or OFF medication
    medication: Literal["off", "on", "prefer_off"] | None = None
    total_table: dict[int, float] = {}  # EXACT's raw total, and its 0-100 total
    # Of a table of events.
    event: str | None = None  # 0 marks the end of follow-up or of an interval; above 1, it is the grade too
    severity: str | None = None
    start: str | None = None  # of an interval at risk, which `time` ends
    episode_end: str | None = None  # the subject is not at risk until then
    follow_up: str | None = None  # its end
    death: str | None = None
    exclude_invalid: bool = False


def spelled(name: str, among: Sequence[str], setting: str, noun: str = "column") -> str:
    """A name that the user gave, as the files spell it."""
    for spelling in among:
        if spelling.casefold() == name.strip().casefold():
            return spelling
    raise refusal(f"There is no {noun} “{name}”.", f"Choose from {listing(among, 30)}.", setting=setting)
