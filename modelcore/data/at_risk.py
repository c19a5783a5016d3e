"""Each subject's spans of time at risk, and the events that count."""

import numpy as np
import pandas as pd

from modelcore.common.types import Array
from modelcore.data.event_rows import EventRows

_HALF_A_DAY = 0.5


def from_events(reader: EventRows, rows: pd.DataFrame, is_event: Array) -> tuple[pd.DataFrame, pd.DataFrame]:
    """At risk from entry to the end of follow-up, except during an episode."""
    mapping, day = reader.mapping, rows["day"].to_numpy()
    follow_up = reader.days(mapping.follow_up) if mapping.follow_up else np.where(is_event, np.nan, day)
    end = reader.of_subject(follow_up, "max")
    over = reader.days(mapping.episode_end)
    unfollowed = reader.excluded(
        mapping.subject, ~(end > 0), "Subject {} has no end of follow-up after entry.", "the subject has no follow-up"
    )
    is_event = is_event & ~unfollowed
    under_way = is_event & (day < 0) & (over >= 0)
    lost = reader.excluded(
        mapping.time, is_event & np.isnan(day), "{} gives this event no time.", "the event has no time"
    )
    lost = lost | reader.excluded(
        mapping.time, is_event & (day < 0) & ~under_way, "{} is before entry.", "the event is before entry"
    )
    lost = lost | reader.excluded(
        mapping.time, is_event & (day > end), "{} is after the end of follow-up.", "the event is after follow-up"
    )
    reader.record("recoded", "the episode is under way at entry, so the time at risk starts later", under_way)

    episodes = _off_day_zero(reader, rows.assign(end=end, over=over)[is_event & ~lost]).sort_values(["subject", "day"])
    episodes["over"] = np.fmax(episodes["over"], episodes["day"]).groupby(episodes["subject"]).cummax()
    previous_end = episodes.groupby("subject")["over"].shift().fillna(0)
    at_risk_since = previous_end.groupby([episodes["subject"], episodes["day"]]).transform(
        "min"
    )  # tied events share it
    is_counted = episodes["day"] > at_risk_since.clip(lower=0)
    within_episode = ~is_counted & (episodes["day"] >= 0)
    reader.record("merged", "the event falls within an earlier episode", episodes.index[within_episode])

    up_to_events = pd.DataFrame({"subject": episodes["subject"], "start": at_risk_since, "stop": episodes["day"]})
    ends = pd.Series(end[~unfollowed]).groupby(reader.subject[~unfollowed]).first()
    last_recovery = episodes.groupby("subject")["over"].max().reindex(ends.index).fillna(0)
    after_events = pd.DataFrame({"start": last_recovery, "stop": ends}).rename_axis("subject").reset_index()
    spans = pd.concat([up_to_events[is_counted].drop_duplicates(), after_events]).query("stop > start")
    return spans, episodes.loc[is_counted, ["subject", "day", "grade"]]


def from_intervals(reader: EventRows, rows: pd.DataFrame, is_event: Array) -> tuple[pd.DataFrame, pd.DataFrame]:
    """At risk from each row's start to its time, when any event happens."""
    mapping, day = reader.mapping, rows["day"].to_numpy()
    start = reader.days(mapping.start)
    rows = rows.assign(start=start, end=reader.of_subject(day, "max"))
    sound = (start >= 0) & (day > start)
    instant = is_event & (start >= 0) & (day == start)  # on day 0, or tied with another
    lost = reader.excluded(
        mapping.time,
        ~sound & ~instant,
        "{} does not end an interval that starts at 0 or later.",
        "the interval is empty or unknown",
    )
    spans = rows.loc[sound, ["subject", "start", "day"]].rename(columns={"day": "stop"})
    spans = spans.drop_duplicates().sort_values(["subject", "start"])
    overlaps = (spans["start"] < spans.groupby("subject")["stop"].shift()).reindex(rows.index, fill_value=False)
    reader.problems += reader.table.problems(
        str(mapping.start), overlaps.to_numpy(), "{} lies within another interval of this subject.", "Correct it."
    )
    events = _off_day_zero(reader, rows[is_event & ~lost])
    return spans, events[["subject", "day", "grade"]].sort_values(["subject", "day"])


def _off_day_zero(reader: EventRows, events: pd.DataFrame) -> pd.DataFrame:
    """Moves events on day 0 to half a day, because a hazard may be infinite at time 0."""
    reader.record("recoded", "an event on day 0 is moved to half a day", events.index[events["day"] == 0])
    return events.assign(day=events["day"].mask(events["day"] == 0, events["end"].clip(upper=_HALF_A_DAY)))


def without_seams(spans: pd.DataFrame) -> pd.DataFrame:
    """Joins a subject's spans where one starts as the one before it stops."""
    spans = spans.sort_values(["subject", "start"])
    starts_anew = (spans["subject"].diff() != 0) | (spans["start"] > spans["stop"].shift())
    runs = spans.groupby(starts_anew.cumsum().to_numpy())
    return runs.agg({"subject": "first", "start": "first", "stop": "last"}).reset_index(drop=True)
