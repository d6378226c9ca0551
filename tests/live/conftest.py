from contextlib import ExitStack

import pytest

from tests.drawn_site import drawn_site


@pytest.fixture
def start_site(tmp_path):
    with ExitStack() as stack:

        def start(url=None, retention_hours=None):
            return stack.enter_context(drawn_site(url or str(tmp_path / "site.sqlite"), retention_hours))

        yield start
