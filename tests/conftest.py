import pytest

import modelcore
from tests.helpers import REFERENCE


@pytest.fixture(scope="session")
def diary24():
    return modelcore.read(REFERENCE / "diary24.csv")


@pytest.fixture(scope="session")
def fit24(diary24):
    return modelcore.fit(diary24)


@pytest.fixture(scope="session")
def visits400():
    return modelcore.read(REFERENCE / "visits400.csv")
