"""What a parameter is. Code asks its declaration, and never reads anything from its name."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from modelcore.parameters.variables import Variable

Role = Literal["item", "structural", "variance", "treatment"]
# A positive parameter is estimated by its logarithm. An SD may also be exactly zero.
Scale = Literal["linear", "positive", "sd", "correlation"]


class Reported(NamedTuple):
    """The form in which tables show a parameter and users give it: its value to a power, or over another's."""

    name: str
    meaning: str
    power: int = 1
    divisor: str | None = None


class Covariate(NamedTuple):
    """Marks a parameter that is named after a user's column."""

    variable: int  # among the model's variables
    identity: str  # the same in any fit that has this term, whatever it is called there


@dataclass(frozen=True)
class Parameter:
    name: str
    role: Role
    meaning: str
    scale: Scale = "linear"
    absent: float = 0.0  # the value that leaving it out of the model amounts to
    reported: Reported | None = None
    covariate: Covariate | None = None
    hidden: bool = False  # it is held by the choice of model, so tables leave it out

    @property
    def reported_name(self) -> str:
        return self.reported.name if self.reported else self.name

    @property
    def identity(self) -> str:
        """Parameters of two fits with the same identity are the same parameter."""
        return self.covariate.identity if self.covariate else self.name

    def refuses(self, value: float) -> str | None:
        """What it allows, in words, if it does not allow this value."""
        if self.scale == "correlation":
            return None if abs(value) < 1 else "a value between −1 and 1"
        if self.scale == "sd":
            return None if value >= 0 else "zero or more"
        return "a positive value" if self.scale == "positive" and value <= 0 else None


def repeated_names(parameters: Sequence[Parameter]) -> list[str]:
    names = Counter(name for parameter in parameters for name in {parameter.name, parameter.reported_name})
    return [name for name, count in names.items() if count > 1]


def named_apart(
    variables: Sequence[Variable], declare: Callable[[Sequence[Variable]], Sequence[Parameter]]
) -> tuple[Variable, ...]:
    """A column can be called anything. Where its parameters' names are taken, they get “(covariate)” added."""
    variables = list(variables)
    while repeated := repeated_names(parameters := declare(variables)):
        clashing = [each.covariate.variable for each in parameters if each.covariate and each.name in repeated]
        if not clashing:
            break
        last = variables[max(clashing)]
        variables[max(clashing)] = last.model_copy(update={"name": f"{last.name} (covariate)"})
    return tuple(variables)
