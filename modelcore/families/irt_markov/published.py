"""The published EXACT model, as a fit without data."""

import json
from functools import cache
from pathlib import Path

from modelcore.families.irt_markov.model import DiaryFit, DiarySpec
from modelcore.fits import Parameter, Study
from modelcore.instruments import instruments
from modelcore.irt.items import FittedItem
from modelcore.irt.severity import Severity


@cache
def published_exact() -> DiaryFit:
    source = json.loads(Path(__file__).with_suffix(".json").read_bytes())
    values, items = source["structure"] | source["assumed"], []
    for known in instruments()["EXACT"].items:
        item = FittedItem(
            **known.model_dump(exclude={"codes"}), name=f"item{known.number}", scores=range(known.highest + 1)
        )
        slope, difficulties = source["items"][known.number]["a"], source["items"][known.number]["b"]
        values.update(zip(item.parameter_names, [slope, *(slope * b for b in difficulties)], strict=True))
        items.append(item)
    notes = (f"From {source['source']}.", f"Assumed, not published: {', '.join(source['assumed'])}.")
    return DiaryFit(
        spec=DiarySpec(),
        instrument="EXACT",
        items=items,
        severities={"": Severity()},
        first_day=0,
        last_day=365,
        study=Study(subjects=127, rows=0, observations=0, fingerprint="", notes=notes),
        parameters={name: Parameter(estimate=value, status="fixed") for name, value in values.items()},
        covariance=None,
        sandwich=None,
        loglik=0,
        free=0,
        converged=True,
        checks=(),
        shrinkage={},
        iterations=0,
        seconds=0,
    )
