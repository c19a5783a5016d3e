"""A family's form, as plain data that the page Fit a model draws.

Every form also gets what every spec has: the groups of the columns in use, and the parameters to hold fixed.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from modelcore.data.dataset import MAX_GROUPS, Data, Dataset
from modelcore.fits.fit import Fit

COVARIATES, ARM = "covariates", "arm"  # the names of two controls that the page knows
Answers = Mapping[str, Any]  # the controls' values by name; a select without a choice is left out


@dataclass(frozen=True)
class Control:
    """`several` chooses among `choices`, and `names` takes whatever is typed. An empty number's value is ""."""

    name: str
    label: str
    kind: Literal["select", "several", "names", "switch", "text", "integer", "number"]
    value: Any = None
    choices: Mapping[str, str] | Sequence[str] = ()  # labels by value, or values that are their own labels
    hint: str | None = None
    placeholder: str | None = None  # names the empty choice; a select without one cannot be emptied
    disabled: bool = False
    clearable: bool = False  # a long list gets a button that empties it
    shortcuts: Mapping[str, Sequence[str]] = field(default_factory=dict)  # buttons that choose several at once
    width: int | None = None  # in pixels


class When(NamedTuple):
    """Another control has this value or, if none is given, any value."""

    control: str
    value: str | None = None

    def holds(self, answers: Answers) -> bool:
        answer = answers.get(self.control)
        return bool(answer) if self.value is None else answer == self.value


class Row(NamedTuple):
    """Controls in three columns. If there is one, or any has a width, they share a line and fill it."""

    controls: Sequence[Control]
    when: When | None = None  # a hidden control keeps its value, which `Form.settings` should then ignore
    expert: bool = False  # folded away, unless an earlier fit changed something there


class SavedFit(NamedTuple):
    name: str
    label: str  # with its dataset's name
    fit: Fit


class Context(NamedTuple):
    """What a form is for."""

    data: Any
    earlier: Any = None  # the spec to start from
    saved_fits: Callable[[], Mapping[str, SavedFit]] = dict  # the user's, by id; reading them takes time


def _covariates(answers: Answers) -> list[str]:
    return list(answers.get(COVARIATES, ()))


@dataclass(frozen=True)
class Form:
    rows: Callable[[Context], list[Row]]
    settings: Callable[[Answers, Context], dict[str, Any]]  # of the spec, beyond those of every spec
    about: str = "No starting values are needed."
    columns: Callable[[Answers], list[str]] = _covariates  # those in use beside the arm, whose groups are asked for
    has_units: bool = False  # the spec takes `per`, the unit of each numeric covariate's effect

    def columns_in_use(self, answers: Answers) -> list[str]:
        """The arm comes last."""
        columns = [name for name in self.columns(answers) if name != answers.get(ARM)]
        if answers.get(ARM):
            columns.append(answers[ARM])
        return list(dict.fromkeys(columns))


def first_answers(rows: Iterable[Row]) -> dict[str, Any]:
    """The values that these rows start with."""
    return {control.name: control.value for row in rows for control in row.controls if control.value is not None}


def covariates_control(data: Data, chosen: Sequence[str], hint: str | None = None) -> Control:
    return Control(COVARIATES, "Covariates", "several", list(chosen), list(data.covariates), hint, placeholder="None")


def arm_control(data: Data, label: str, chosen: str | None, hint: str | None = None) -> Control:
    return Control(ARM, label, "select", chosen, possible_arms(data), hint, placeholder="None")


def possible_arms(data: Data) -> list[str]:
    """The columns that could be a randomised arm."""
    few = [str(name) for name, values in data.covariates.items() if 1 < values.nunique() <= MAX_GROUPS]
    return [name for name in few if not (isinstance(data, Dataset) and data.varies_within_subjects(name))]
