from contextlib import closing

import pytest

from reid_plugin.stores.opening import open_store
from tests.api.service import FakeSite, Faults, serving


@pytest.fixture
def store(request, tmp_path):
    """SQLite, unless a test asks for "redis" by an indirect parameter."""
    is_redis = getattr(request, "param", None) == "redis"
    with closing(open_store(request.getfixturevalue("redis_url") if is_redis else str(tmp_path / "site.db"))) as store:
        yield store


@pytest.fixture
def site():
    return FakeSite()


@pytest.fixture
def faults(store):
    return Faults(store)


@pytest.fixture
def client(site, faults):
    with serving(site, lambda: faults) as client:
        yield client
        faults.flowing.set()
