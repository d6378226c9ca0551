from contextlib import closing

import pytest
import redis

from reid_plugin.stores.opening import open_store


@pytest.fixture(params=["sqlite", "redis"])
def url(request, tmp_path):
    return request.getfixturevalue("redis_url") if request.param == "redis" else str(tmp_path / "people.db")


@pytest.fixture
def store(url):
    with closing(open_store(url)) as opened:
        yield opened


@pytest.fixture
def client(redis_url):
    with redis.Redis.from_url(redis_url) as opened:
        yield opened
