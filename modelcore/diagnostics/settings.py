"""What a user can choose of a simulated check."""

from pydantic import Field

from modelcore.common.types import Frozen


class EventRule(Frozen):
    """A rise above baseline, on the 0-100 scale, that lasts some consecutive days. Either pair makes an event."""

    large_rise: float = Field(12, gt=0, le=100)
    large_days: int = Field(2, ge=1, le=28)
    small_rise: float = Field(9, gt=0, le=100)
    small_days: int = Field(3, ge=1, le=28)


class CheckSettings(Frozen):
    against: str | None = None  # a numeric covariate, or else time
    stratify: str | None = None
    bins: int = Field(12, ge=1, le=40)
    replicates: int = Field(1000, ge=1, le=5000)
    seed: int = Field(0, ge=0)
    events: EventRule = EventRule()
