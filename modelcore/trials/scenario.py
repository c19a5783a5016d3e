"""A trial design and the drug effect to try it on."""

from collections.abc import Collection
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from modelcore.common.errors import refusal, validated
from modelcore.common.types import Frozen
from modelcore.common.words import listing

MAX_PATIENTS, MAX_TRIALS = 20_000, 20_000
_Amount = Annotated[float, Field(ge=-1000, le=1000)]
ByDomain = _Amount | dict[str, _Amount]  # one number holds for every domain
_OF_EVERY_MODEL = {
    "name", "model", "arms", "size", "days", "mix", "dropout", "dropout_ratio", "overrides", "primary", "type_one",
    "assurance", "effect_cv", "trials", "seed",
}  # fmt: skip


class Arm(Frozen):
    """Effects are against the first arm."""

    name: str = Field(min_length=1, max_length=60)
    size: int = Field(100, ge=5, le=MAX_PATIENTS)
    shift: ByDomain = 0.0  # symptomatic, once it has built up
    slope: ByDomain = 0.0  # added to the change a year
    slowing: ByDomain = 0.0  # the share of the mean progression that is prevented
    rate_ratio: float = Field(1.0, ge=0.01, le=100)
    odds_ratio: float = Field(1.0, ge=0.01, le=100)  # of an event being severe


class Scenario(Frozen):
    name: str = Field("Scenario", max_length=200)
    model: str
    arms: tuple[Arm, ...] = Field(min_length=2, max_length=4)
    days: int = Field(ge=7, le=3650)
    visit_days: float | None = Field(None, ge=1)  # between visits; by default a quarter of the trial
    compliance: float = Field(1.0, ge=0.2, le=1)  # the share of visits or diary days after baseline that are recorded
    mix: dict[str, float] = {}  # the share of a group, or the mean of a number, by covariate
    entry: tuple[float, float] | None = None  # the range of the endpoint's total at baseline
    prior_events: int = Field(0, ge=0, le=10)  # at least this many in the year before
    dropout: float = Field(0.0, ge=0, le=0.9)  # the share of the first arm that leaves early
    dropout_ratio: float = Field(1.0, ge=0.1, le=10)  # its hazard ratio for one SD more severity
    unit: Literal["points", "theta"] = "points"
    placebo: ByDomain = 0.0
    onset: float = Field(0.0, ge=0, le=3650)  # days until half of a shift is reached
    overrides: dict[str, _Amount] = {}  # by parameter name
    base_rate: float | None = Field(None, ge=0.01, le=50)  # events a year in the first arm
    endpoint: str | tuple[str, ...] | None = None  # a domain, a named subset, or items
    responder_points: float = Field(3.0, ge=0, le=1000)
    fitted_effect: Literal["shift", "slope", "both"] | None = None  # by default, what the arms have
    primary: str | None = None  # the arm whose power is given; by default the last
    type_one: bool = False  # as many trials again without the effect
    assurance: bool = False  # as many trials again, each with its own draw of the parameters
    effect_cv: float = Field(0.0, ge=0, le=5)  # there, the SD of the effect as a share of its size
    trials: int = Field(500, ge=1, le=MAX_TRIALS)
    seed: int = Field(0, ge=0, lt=2**63)

    @model_validator(mode="after")
    def _is_a_trial(self) -> Self:
        names = [arm.name for arm in self.arms]
        if len({name.strip().casefold() for name in names} - {""}) < len(names):
            raise ValueError("Each arm needs a name of its own")
        if _has_effect(self.arms[0]):
            raise ValueError("The first arm is the control, and has no effect")
        if self.primary not in (None, *names[1:]):
            raise ValueError(f"The primary arm must be one of {listing(names[1:])}")
        if self.patients > MAX_PATIENTS:
            raise ValueError(f"A trial has {MAX_PATIENTS:,} patients at most")
        if self.entry and self.entry[0] > self.entry[1]:
            raise ValueError("The entry range ends below its start")
        return self

    @property
    def patients(self) -> int:
        return sum(arm.size for arm in self.arms)

    @property
    def all_trials(self) -> int:
        """With those for the type I error and for assurance."""
        return self.trials * sum((1, self.type_one, self.assurance))

    @property
    def primary_arm(self) -> str:
        return self.primary or self.arms[-1].name

    def check_settings(self, offered: Collection[str]) -> None:
        """A setting of another kind of model would be ignored without a word."""
        given = {name for part in (self, *self.arms) for name in part.model_dump(exclude_defaults=True)}
        if foreign := given - _OF_EVERY_MODEL - set(offered):
            raise refusal(f"{self.model} has no setting {listing(sorted(foreign))}.", "Remove it.")


def _has_effect(arm: Arm) -> bool:
    amounts = [
        value
        for effect in (arm.shift, arm.slope, arm.slowing)
        for value in (effect.values() if isinstance(effect, dict) else [effect])
    ]
    return any(amounts) or arm.rate_ratio != 1 or arm.odds_ratio != 1


def in_domain(amount: ByDomain, domain: str) -> float:
    return amount.get(domain, 0.0) if isinstance(amount, dict) else amount


def make_scenario(settings: dict[str, Any]) -> Scenario:
    return validated(Scenario, settings)
