import pytest

from tests.training.tiny import write_people


@pytest.fixture(scope="session")
def people(shared, tmp_path_factory):
    return write_people(shared, tmp_path_factory.mktemp("people"))
