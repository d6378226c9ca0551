import pytest

from reid_plugin import ReID


@pytest.fixture
def reid(drawn_networks):
    with ReID(wait=True) as reid:
        yield reid
