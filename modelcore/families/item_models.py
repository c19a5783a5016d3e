"""What every family that is built on `modelcore.irt` can offer."""

from pathlib import Path

import modelcore.irt

ITEM_VIEWS = frozenset(
    {
        "item_explorer",
        "short_forms",
        "score_a_patient",
        "patients",
        "course_and_effects",
        "item_curves",
        "information",
        "predictive_checks",
    }
)
ITEM_METHODS = Path(modelcore.irt.__file__).with_name("methods.html")
