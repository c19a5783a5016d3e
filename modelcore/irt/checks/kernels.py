"""The loops that summarise one observed or simulated study."""

import numpy as np

from modelcore.common.compiled import kernel
from modelcore.common.types import Array


@kernel
def tally(codes: Array, previous: Array, cells: Array, score_of: Array, pairs: Array, totals: Array) -> None:
    """Count one item into pairs[cell, previous code + 1, code] and add it to the totals, which a gap makes NaN."""
    for row in range(len(codes)):
        if codes[row] < 0:
            totals[row] = np.nan
            continue
        totals[row] += score_of[codes[row]]
        if cells[row] >= 0:
            pairs[cells[row], codes[previous[row]] + 1 if previous[row] >= 0 else 0, codes[row]] += 1


@kernel
def first_events(starts: Array, days: Array, totals: Array, rises: Array, lengths: Array) -> tuple[Array, Array]:
    """Each subject's first event day (inf for none) and week-1 baseline, from a total for each answered day."""
    events = np.full(len(starts) - 1, np.inf)
    first_baselines = np.full(len(starts) - 1, np.nan)
    runs = np.zeros(len(rises), np.int64)
    for i in range(len(events)):
        baseline, week_sum, week_days, last_day = np.nan, 0.0, 0, -1
        for row in range(starts[i], starts[i + 1]):
            day = days[row]
            if day < 0 or np.isnan(totals[row]):
                continue
            if 0 <= last_day < 7 <= day:
                baseline = first_baselines[i]
                week_sum, week_days = 0.0, 0
            elif day // 28 > last_day // 28:
                if week_days >= 4:
                    baseline = week_sum / week_days
                week_sum, week_days = 0.0, 0
            if day < 7 or day % 28 >= 21:
                week_sum, week_days = week_sum + totals[row], week_days + 1
            if day < 7:
                first_baselines[i] = week_sum / week_days
            for rule in range(len(rises)):
                raised = baseline > 0 and totals[row] >= baseline + rises[rule] - 1e-9
                runs[rule] = (runs[rule] + 1 if day == last_day + 1 else 1) if raised else 0
                if runs[rule] == lengths[rule]:
                    events[i] = min(events[i], day - runs[rule] + 1)
            last_day = day
    return events, first_baselines
