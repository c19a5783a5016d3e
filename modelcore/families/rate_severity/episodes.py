"""Time out of risk after an event. A simulated study needs its own, since the observed time followed other events."""

import numpy as np
import pandas as pd

from modelcore.common.types import Array
from modelcore.data.histories import Histories
from modelcore.families.rate_severity.outcomes import Outcomes


class Episodes:
    def __init__(self, rows: Histories) -> None:
        subject, start, stop = rows.spans.to_numpy(float).T
        events = pd.MultiIndex.from_frame(rows.events[["subject", "day"]].astype(float))
        ends_in_event = pd.MultiIndex.from_arrays([subject, stop]).isin(events)
        resumes = np.r_[subject[1:] == subject[:-1], False]
        is_episode = ends_in_event & resumes
        self._lengths = (np.roll(start, -1) - stop)[is_episode]
        if is_episode.any():  # follow-up that ends within an episode does so halfway, on average
            stop = np.minimum(stop + (ends_in_event & ~resumes) * self._lengths.mean() / 2, stop.max())
        # Rows of subject, start and stop, with the episodes put back.
        self.spans = np.array([subject[~is_episode], start[~np.roll(is_episode, 1)], stop[~is_episode]])

    def thinned(self, outcomes: Outcomes, generator: np.random.Generator) -> Outcomes:
        """Without the events that fall within an earlier one's episode, which is as long as an observed one."""
        if not (self._lengths.size and outcomes.days.size):
            return outcomes
        order = np.lexsort((outcomes.days, outcomes.subject))
        subject, days, severe = (column[order] for column in outcomes)
        ends: Array = days + generator.choice(self._lengths, len(days))
        rank = np.arange(len(days)) - np.searchsorted(subject, subject)
        kept, ill_until = np.zeros(len(days), bool), np.zeros(subject[-1] + 1)
        for place in range(rank.max() + 1):
            counted = np.flatnonzero((rank == place) & (days > ill_until[subject]))
            kept[counted], ill_until[subject[counted]] = True, ends[counted]
        return Outcomes(subject[kept], days[kept], severe[kept])
