"""Which column holds a trial's arms, and which of them is the control."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from modelcore.common.errors import refusal
from modelcore.common.words import listing

_TREATMENT = r"treated|treatment|trt(01[pa])?|arm|group"
# The surest names come first, so a placebo is preferred to standard care.
_CONTROLS = (
    r"(matching )?placebo|pbo|plc|sham|vehicle",
    r"controls?|ctrl|comparator|untreated|non ?treated|not treated|no treatment|wait ?(ing )?list"
    r"|soc|bsc|tau|best supportive care|treatment as usual|(usual|routine) care"
    r"|standard(( of)? (care|therapy|treatment))?",
    r"(placebo|pbo|sham|control)\b.*",
)
_NO_TREATMENT = r"0( ?[a-zµ]+)?|no|n|none|false"  # of an arm; of any other column these say nothing


def treatment_column(columns: Iterable[str]) -> str | None:
    return next((name for name in columns if re.fullmatch(_TREATMENT, name.casefold())), None)


def _is_named(level: str, pattern: str) -> bool:
    return bool(re.fullmatch(pattern, re.sub(r"[\s_-]+", " ", level.casefold()).strip()))


def control_first(levels: Iterable[str]) -> list[str]:
    return sorted(levels, key=lambda level: [not _is_named(level, pattern) for pattern in _CONTROLS])


def recognised_control(levels: Sequence[str]) -> str | None:
    """The one arm that is named like a control."""
    for pattern in (*_CONTROLS, _NO_TREATMENT):
        if found := [level for level in levels if _is_named(level, pattern)]:
            return found[0] if len(found) == 1 else None
    return None


class Arms(NamedTuple):
    """The arms of a fitted trial."""

    column: str
    levels: list[str]  # the reference first
    control: str | None  # None where neither their names nor the user says

    @classmethod
    def of(cls, column: str, levels: list[str], control: str | None, references: Iterable[str]) -> "Arms":
        """A reference that the user chose is the control, unless another arm is named like one."""
        chosen = levels[0] if column.casefold() in map(str.casefold, references) else None
        return cls(column, levels, control or recognised_control(levels[:1]) or recognised_control(levels) or chosen)

    @property
    def note(self) -> str:
        if self.control:
            return f"The control group of {self.column} is {self.control}."
        return (
            f"No group of {self.column} is named like a control, so effects are against {self.levels[0]}. "
            "Name the control to get a placebo response, and to simulate trials from this fit."
        )

    def known_control(self) -> str:
        if self.control is None:
            raise refusal(
                f"The fit does not say which of {listing(self.levels)} is the control.",
                "Fit it again with the control arm named.",
                column=self.column,
            )
        return self.control
