"""What an operator sets, by environment variables that start with SYMPTRACE_."""

from collections.abc import Mapping
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Any, Self

import platformdirs
from pydantic import (
    BeforeValidator,
    Field,
    IPvAnyNetwork,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from modelcore.common.errors import InputError, Problem

_Listed = BeforeValidator(lambda text: text.replace(",", " ").split() if isinstance(text, str) else text)


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="SYMPTRACE_", env_ignore_empty=True)

    home: Path = Path(platformdirs.user_data_dir("symptrace"))
    single_user: bool = Field(False, validation_alias="not from the environment")  # `symptrace serve` on loopback
    password: SecretStr | None = None
    user_header: str | None = None
    proxies: Annotated[tuple[IPvAnyNetwork, ...], NoDecode, _Listed] = ()
    hosts: Annotated[tuple[str, ...], NoDecode, _Listed] = ()
    prefix: str = Field("", pattern=r"^(/[\w.~-]+)*$")
    demo: bool = False
    disk_mb: PositiveFloat = 5_000
    total_disk_mb: PositiveFloat = 100_000
    jobs: PositiveInt = 40
    total_jobs: PositiveInt = 1_000
    job_hours: PositiveFloat = 4
    expire_days: PositiveFloat | None = None
    scheduler: str | None = Field(None, pattern="^tls://")
    tls: Path | None = None
    workers: PositiveInt | None = None
    worker_memory_mb: PositiveFloat | None = None
    patience_seconds: PositiveFloat = 120  # for which jobs wait while there is no worker

    @field_validator("prefix", mode="before")
    @classmethod
    def _with_one_slash(cls, prefix: str) -> str:
        return f"/{prefix.strip('/')}".removesuffix("/")

    @field_validator("home")
    @classmethod
    def _in_full(cls, home: Path) -> Path:
        return home.expanduser().resolve()

    @model_validator(mode="after")
    def _is_safe(self) -> Self:
        if self.user_header and not self.proxies:
            raise ValueError("SYMPTRACE_USER_HEADER needs SYMPTRACE_PROXIES, or anyone could send that header")
        if self.scheduler and not self.tls:
            raise ValueError("SYMPTRACE_SCHEDULER needs SYMPTRACE_TLS, the folder of the cluster's keys")
        return self

    def is_proxy(self, address: str | None) -> bool:
        try:
            return any(ip_address(address or "") in network for network in self.proxies)
        except ValueError:
            return False


def read_settings(**given: Any) -> Settings:
    try:
        return Settings(**given)
    except ValidationError as error:
        raise InputError(*map(_problem, error.errors())) from None


def _problem(complaint: Mapping[str, Any]) -> Problem:
    """One of pydantic's complaints, under the name of the environment variable."""
    variable = f"SYMPTRACE_{str(complaint['loc'][0]).upper()}: " if complaint["loc"] else ""
    message = complaint["msg"].removeprefix("Value error, ")
    return Problem(cause=f"{variable}{message}.", remedy="Correct the environment.")
