"""What a model family hands to the estimation code.

Subject i has random effects u = Λv with v ~ N(0, I) and Λ lower triangular. The family supplies
log f(data of i | u) and its derivatives in u and in its own P parameters; everything else is shared.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

from modelcore.common.types import Array, Values

Scale = Literal["linear", "log", "correlation"]


class OutOfRangeError(ArithmeticError):
    """The likelihood cannot be evaluated at these parameters, so the optimiser must step back."""


class NodeTerms(NamedTuple):
    """Derivatives of log f for S subjects at Q nodes each, with d random effects."""

    score: Array  # S × Q × P, in the parameters
    slope: Array  # S × Q × d, in the effects
    bend: Array  # S × Q × d × d, twice in the effects
    cross: Array  # S × M × d × P, in an effect and a parameter, summed over the nodes with each of M weightings
    expansion: Array | None = None  # S × B × P, if `score` is given as S × Q × B shares of these B score vectors


class WorkingRows(NamedTuple):
    """The linear model that approximates log f near given effects: R rows, each a function of one predictor."""

    subject: Array  # R
    information: Array  # R: minus the second derivative in the predictor
    design: Array  # R × K: how the predictor moves along each of the mean's K directions
    by_effect: Array  # R × d: how it moves with each random effect
    directions: Array  # P × K: those directions in the parameters


class Conditional(Protocol):
    """log f at one parameter vector. Methods are called from several threads, with different subjects.

    Nodes form an order^d grid in C order, and effect a depends on the first a + 1 axes alone.
    """

    def log_density(self, subjects: Array, effects: Array) -> Array:
        """S × Q values, for S × Q × d effects."""

    def effect_terms(self, subjects: Array, effects: Array) -> tuple[Array, Array, Array]:
        """Value, gradient and Hessian in the effects, for S × d effects."""

    def node_terms(self, subjects: Array, effects: Array, weightings: Array) -> NodeTerms:
        """`weightings` is S × M × Q, the posterior weights first. Called once for each subject."""

    def hessian(self) -> Array:
        """The P × P second derivatives, weighted and summed over the calls of `node_terms` since the last."""

    def working_rows(self, effects: Array) -> WorkingRows:
        """At every subject's effects."""


class Likelihood(Protocol):
    work: Array  # each subject's cost at one node, where 1 is a few array operations
    first_level: int  # the quadrature rule to start from, 0 being 3 points an effect
    tolerances: Array  # the quadrature error allowed in each subject's log-likelihood

    def pack(self, values: Values) -> list[Array | float]:
        """The P parameters that derivatives refer to, from the named ones."""

    def at(self, parameters: Array, effects: Array) -> Conditional:
        """`effects` is a guess at every subject's."""


class Block(Protocol):
    """Maps some named parameters to unconstrained coordinates, in which 1 is a large but sensible step."""

    @property
    def free(self) -> Sequence[str]:
        """The parameter behind each coordinate."""

    @property
    def scales(self) -> dict[str, Scale]:
        """Every parameter of the block, fixed ones too, with the scale that suits its interval."""

    def encode(self, values: Values) -> Array: ...

    def decode(self, coordinates: Array, values: Values) -> None:
        """Add the block's parameters to `values`, which holds the fixed ones and those of earlier blocks."""


@dataclass(frozen=True)
class Estimand:
    likelihood: Likelihood
    blocks: Sequence[Block]  # the last is a RandomEffects
    fixed: dict[str, float]
    start: dict[str, float]

    @property
    def scales(self) -> dict[str, Scale]:
        return {name: scale for block in self.blocks for name, scale in block.scales.items()}
