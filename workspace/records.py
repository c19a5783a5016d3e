"""The store's rows, as pages see them."""

from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Json

from modelcore.families import family_of, published_models

Kind = Literal["inspect", "import", "example", "open", "changes", "fit", "checks", "residuals", "analyses", "trials"]
Status = Literal["queued", "running", "done", "failed", "cancelled"]


class NotFoundError(LookupError):
    """No such record for this owner. Whether someone else has one is not told."""


class File(NamedTuple):
    """The result of a job that makes a download."""

    name: str
    content: bytes


SHARED = "shared-"


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)

    id: str
    owner: str
    name: str
    created: float


class Upload(Record):
    simulated: bool
    files: int


class DatasetRecord(Record):
    upload: str
    summary: str


class FitRecord(Record):
    dataset: str | None  # a published or an imported fit has none

    @property
    def is_own(self) -> bool:
        """Neither published, nor seen through a link."""
        return self.id not in published_models() and not self.id.startswith(SHARED)


class Share(Record):
    """Its id is the secret of a read-only link, and serves as the id of a fit without data."""

    fit: str


class ScenarioRecord(Record):
    fit: str | None
    settings: Json[dict[str, Any]]

    @property
    def source(self) -> str:
        """The id of its fit, which may be a published one."""
        if self.fit:
            return self.fit
        family = family_of(self.settings["model"])
        if family.published is None:
            raise family.lacks("published values", "Delete this scenario in the Library.")
        return family.published.id


class Job(Record):
    kind: Kind
    arguments: Json[dict[str, Any]]
    key: str  # of its result in the cache
    upload: str | None
    dataset: str | None
    fit: str | None
    status: Status
    attempts: int
    message: str
    share: float | None  # of the work that is done, where that is known
    revision: int  # counts the partial results
    result: str | None  # the dataset or fit that it stored

    @property
    def active(self) -> bool:
        return self.status in ("queued", "running")
