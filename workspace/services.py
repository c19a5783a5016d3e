"""What all owners of a data folder share."""

from typing import NamedTuple

from flask_caching import Cache

from workspace.settings import Settings
from workspace.store import Store


class Services(NamedTuple):
    store: Store
    cache: Cache
    settings: Settings
