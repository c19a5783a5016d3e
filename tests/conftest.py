import pytest

import modelcore
from tests.support.helpers import REFERENCE
from tests.support.running import Server, Visitor, chromium


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One process has the browser and its server; the other takes whole files, so that fixtures are made once."""
    for item in items:
        item.add_marker(pytest.mark.xdist_group("browser" if "browser" in item.fixturenames else item.path.stem))


@pytest.fixture(scope="session")
def diary24():
    return modelcore.read(REFERENCE / "diary24.csv")


@pytest.fixture(scope="session")
def fit24(diary24):
    return modelcore.fit(diary24)


@pytest.fixture(scope="session")
def visits400():
    return modelcore.read(REFERENCE / "visits400.csv")


@pytest.fixture(scope="session")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("browser") / "home") as running:
        yield running


@pytest.fixture
def user(browser, site):
    visitor = Visitor(browser, site)
    yield visitor
    visitor.page.context.close()
    assert visitor.faults == []
    assert "Traceback" not in site.log.read_text()
