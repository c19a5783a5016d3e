"""How long a job is expected to take, and the limit on that."""

import math

from modelcore.common.errors import refusal
from modelcore.common.words import counted
from workspace.settings import Settings

_SETTLING_SECONDS = 5  # the estimate counts for as much as this much measuring, since a job's start is slow
_CONVINCING_SECONDS = 60  # of measuring, before a job is stopped for its pace
_DOUBT = 10  # an early pace may be this many times too slow, in a warm-up or beside other jobs
_UNITS = (("day", 86_400, 2), ("hour", 3600, 2), ("minute", 60, 1.5))  # the name, its seconds, and from how many on
_REMEDY = "Ask for fewer trials, patients, replicates or draws, or have SYMPTRACE_JOB_HOURS raised."


def in_words(seconds: float) -> str:
    for unit, length, least in _UNITS:
        if seconds >= least * length:
            return counted(round(seconds / length), unit)
    return counted(max(round(seconds), 1) if seconds < 10 else 5 * round(seconds / 5), "second")


def expected_seconds(count: int, per_second: float, cores: int) -> float:
    """Of replicates, each of which takes one core."""
    return math.ceil(count / cores) / per_second


def check_duration(seconds: float, settings: Settings) -> None:
    if seconds > 3600 * settings.job_hours:
        raise refusal(f"This would take about {in_words(seconds)}, and the limit is {_limit(settings)}.", _REMEDY)


def _limit(settings: Settings) -> str:
    return f"{settings.job_hours:g} hour{'' if settings.job_hours == 1 else 's'}"


class Pace:
    """The time that a job has left: by its estimate at first, and more and more by its progress."""

    def __init__(self, settings: Settings, began: float, expected: float | None = None) -> None:
        if expected is not None:
            check_duration(expected, settings)
        self._settings, self._expected = settings, expected
        self._began = self._advanced = began
        self._share = self._first_share = 0.0
        self._left = expected

    def advance(self, share: float, now: float) -> None:
        if share <= self._share:
            return
        if self._expected is None and not self._share:  # what came before, such as MCMC's start, has another pace
            self._began, self._first_share = now, share
        self._share, self._advanced = share, now
        spent, done = now - self._began, share - self._first_share
        if self._expected:
            self._left = (1 - share) * (spent + _SETTLING_SECONDS) / (done + _SETTLING_SECONDS / self._expected)
        elif spent >= _SETTLING_SECONDS:
            self._left = (1 - share) * spent / done

    def with_time_left(self, message: str) -> str:
        return f"{message}; about {in_words(self._left)} left" if self._left else message

    def check(self, now: float) -> None:
        """By the time left, not the time spent, so that a job is not stopped just before its end."""
        limit, measured = 3600 * self._settings.job_hours, self._advanced - self._began
        is_hopeless = measured >= _CONVINCING_SECONDS and (self._left or 0) > _DOUBT * limit
        if is_hopeless or measured >= limit / _DOUBT:
            check_duration(self._left or 0, self._settings)
        if now - self._advanced > limit:
            raise refusal(
                f"This job was stopped at the limit of {_limit(self._settings)}, with no end in sight.", _REMEDY
            )
