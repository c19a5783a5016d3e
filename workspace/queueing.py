"""Which waiting jobs may start. Owners take turns, and long jobs never fill every place."""

from collections import Counter
from collections.abc import Sequence

from workspace.records import Job

THREADS = 4  # of a Dask worker: more than its share of the cores, so that a short job need not wait for a long one
_MOST_OF_AN_OWNER, _MOST_RUNS = 6, 24


def in_turn(queued: Sequence[Job], running: Sequence[Job]) -> list[Job]:
    """Everyone's first job comes before anyone's second. `queued` is oldest first."""
    jobs_so_far, turns = Counter(job.owner for job in running), {}
    for job in queued:
        turns[job.id] = jobs_so_far[job.owner]
        jobs_so_far[job.owner] += 1
    return sorted(queued, key=lambda job: turns[job.id])


def _is_sampling(job: Job) -> bool:
    return job.kind == "fit" and job.arguments["spec"].get("method") == "bayes"


def may_start(job: Job, running: Sequence[Job], workers: int) -> bool:
    """A fit fills every core by itself, so an owner's fits gain nothing from running side by side."""
    owners_jobs = [other for other in running if other.owner == job.owner]
    if len(running) >= _MOST_RUNS or len(owners_jobs) >= _MOST_OF_AN_OWNER:
        return False
    if job.kind != "fit":
        return True
    fits = [other for other in running if other.kind == "fit"]
    alike = [other for other in fits if _is_sampling(other) == _is_sampling(job)]
    most_in_all = workers if _is_sampling(job) else 2 * workers
    most_of_owner = max(workers // 2, 1)
    return len(alike) < most_in_all and sum(other.owner == job.owner for other in alike) < most_of_owner
