"""What estimation is given: parameters, their coordinates, and a marginal likelihood that it knows nothing else of."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, Self

from modelcore.common.types import Array, Values
from modelcore.parameters.blocks import Block, Loadings
from modelcore.parameters.declaration import Parameter


class OutOfRangeError(ArithmeticError):
    """The likelihood cannot be evaluated at these parameters, so the optimiser must step back."""


class WorkingModel(NamedTuple):
    """The linear mixed model that approximates a likelihood near each subject's mode. It has R rows, K directions
    in which the mean can move, and d standard normal effects."""

    subject: Array  # R
    information: Array  # R: minus the second derivative of the log-density in the row's predictor
    design: Array  # R × K
    random_design: Array  # R × d
    directions: Array  # packed parameters × K


class Accuracy(NamedTuple):
    """What a finer integration says of the one in use."""

    loglik: float  # by the finer one
    needed_precision: Array
    is_enough: bool  # on the whole: a few subjects just over their tolerance are not worth more iterations
    last_change: float  # in the log-likelihood, by the last refinement
    error: float  # the sum of the subjects' last changes, whatever their signs
    unsettled: float  # how far the subjects that the finest rule left over their tolerance may be off


class Evaluation(Protocol):
    """The marginal likelihood at one vector of packed parameters. Each property is worked out when first asked for."""

    @property
    def loglik(self) -> float: ...

    @property
    def scores(self) -> Array:
        """Subjects × packed parameters."""

    @property
    def hessian(self) -> Array: ...

    @property
    def effects(self) -> Array:
        """Subjects × random effects, at each subject's mode."""

    @property
    def precision(self) -> Array:
        """How finely each subject is integrated."""

    @property
    def accuracy(self) -> Accuracy: ...

    def with_precision(self, precision: Array) -> Self: ...

    def moved_to(self, packed: Array) -> Self:
        """At nearby parameters, with the same precision. Raises OutOfRangeError."""

    def working_model(self) -> WorkingModel: ...


class MarginalLikelihood(Protocol):
    @property
    def noise(self) -> float:
        """How far the log-likelihood may be off through the integration's error."""

    def pack(self, values: Values, loadings: Array) -> Array:
        """Points × the parameters that derivatives refer to, from the named values and Λ at each point."""

    def at(self, packed: Array) -> Evaluation:
        """Raises OutOfRangeError."""


@dataclass(frozen=True)
class Objective:
    likelihood: MarginalLikelihood
    parameters: Sequence[Parameter]
    blocks: Sequence[Block]
    loadings: Loadings  # the block of the random effects
    fixed: dict[str, float]
    start: dict[str, float]
