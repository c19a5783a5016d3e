"""The published EXACT model, as a fit without data."""

import json
from functools import cache
from pathlib import Path

from modelcore.families.irt_markov.model import DiaryFit, DiarySpec
from modelcore.fits.fit import without_data
from modelcore.instruments import instruments
from modelcore.irt.items import FittedItem
from modelcore.irt.severity import Severity


@cache
def published_exact() -> DiaryFit:
    """The EXACT model of Germovsek et al.

    Returns:
        A fit without data or errors. Values that the paper does not give have the status `assumed`.
    """
    source = json.loads(Path(__file__).with_suffix(".json").read_bytes())
    values, items = source["structure"] | source["assumed"], []
    for known in instruments()["EXACT"].items:
        item = FittedItem(
            **known.model_dump(exclude={"codes"}), name=f"item{known.number}", scores=range(known.highest + 1)
        )
        slope = source["items"][known.number]["a"]
        difficulties = source["items"][known.number]["b"]
        values.update(zip(item.parameter_names, [slope, *(slope * b for b in difficulties)], strict=True))
        items.append(item)
    notes = (f"From {source['source']}.", f"Assumed, not published: {', '.join(source['assumed'])}.")
    return DiaryFit(
        spec=DiarySpec(), instrument="EXACT", items=items, severities={"": Severity()}, first_day=0, last_day=365,
        **without_data(values, 127, notes, source["assumed"]),
    )  # fmt: skip
