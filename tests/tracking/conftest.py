import pytest
from threadpoolctl import threadpool_limits


@pytest.fixture(autouse=True)
def limit_threads():
    with threadpool_limits(1):
        yield
