"""Simulated diaries on an observed schedule."""

from collections.abc import Iterator, Sequence
from itertools import accumulate

import numpy as np

from modelcore.common.types import Array, Values
from modelcore.data.dataset import Dataset
from modelcore.families.irt_markov import kernels
from modelcore.families.irt_markov.chain import Grid, probabilities
from modelcore.families.irt_markov.met import Met, box_cox
from modelcore.families.irt_markov.schedule import Schedule
from modelcore.irt.items import FittedItem
from modelcore.parameters.blocks import RandomEffects

_SETTLED = 20.0  # this far beyond the thresholds in η, or from 0 in s, no probability changes by 1e-8


def simulate(
    items: Sequence[FittedItem], met: Met, values: Values, means: Array, random: RandomEffects, rows: Dataset,
    generators: Sequence[np.random.Generator],
) -> Iterator[Array]:  # fmt: skip
    """Codes (items × rows) from each generator. `means` is each row's mean severity."""
    markov = met.form != "none"
    schedule = Schedule(rows, markov)
    course = met.course(np.array([met.shape(values)]), rows.days)[0]
    effects = np.zeros((len(generators), 3, len(rows.subject_ids)))
    for own, generator in zip(effects, generators, strict=True):
        own[3 - len(random.effects) :] = random.draw(values, own.shape[1], generator)
    effects[:, 0] = box_cox(effects[:, 0], values.get("box_cox", 0.0))

    ends = effects[:, 1] + effects[:, 2] * np.array([schedule.years.min(), schedule.years.max()])[:, None, None]
    theta_span = np.array([ends.min() + means.min(), ends.max() + means.max()])
    s_span = np.array(
        [
            (schedule.shortest - course).min() - effects[:, 0].max(),
            (schedule.longest - course).max() - effects[:, 0].min(),
        ]
    )
    tables = [
        _table(item, values, level, theta_span, s_span * markov, markov)
        for item, level in zip(items, met.levels(values), strict=True)
    ]

    sizes = np.diff(rows.starts)
    for own, generator in zip(effects, generators, strict=True):
        log_met, intercept, slope = np.repeat(own, sizes, axis=1)
        theta, log_mets = means + intercept + slope * schedule.years, course + log_met
        codes = np.empty(schedule.kinds.shape, np.int8)
        for (cumulative, place), kinds, log_gaps, out in zip(
            tables, schedule.kinds, schedule.log_gaps, codes, strict=True
        ):
            bits = generator.bit_generator.random_raw(len(theta)).view(np.int64)
            kernels.draw_answers(cumulative, place, kinds, log_gaps, theta, log_mets, bits, out)
        yield codes


def _table(
    item: FittedItem, values: Values, log_met: Array | float, theta: Array, s: Array, markov: bool
) -> tuple[Array, kernels.Place]:
    slope, thresholds = values[item.slope_name], item.thresholds(values)
    eta_low, eta_high = (
        np.clip(np.sort(slope * theta), thresholds[0] - _SETTLED, thresholds[-1] + _SETTLED) - thresholds[0]
    )
    s_low, s_high = np.clip(s - log_met, -_SETTLED, _SETTLED)
    grid = Grid.over((eta_low, eta_high), (s_low, s_high), eta_step=0.125, per_doubling=6, border=0)
    table = probabilities(np.log(np.diff(thresholds)), grid, markov)
    cumulative = np.full((*table.shape[2:], len(table), -(-len(thresholds) // 4) * 4), 2**32 - 1, np.uint32)
    for code, below in enumerate(accumulate(table[:, code] for code in range(len(thresholds)))):
        cumulative[..., code] = np.minimum(below * 2.0**32, 2.0**32 - 1).transpose(1, 2, 0)
    return cumulative, grid.place(slope, thresholds[0], float(log_met), skipped=0)
