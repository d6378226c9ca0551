from contextlib import ExitStack

import pytest

from reid_plugin import ReID
from tests.api.service import SECRETS
from tests.drawn_site import drawn_service


@pytest.fixture(params=["in process", "remote"])
def start(request, tmp_path, drawn_networks):
    """Makes a `ReID` of either kind. All of a test's share one store."""
    url = str(tmp_path / "site.sqlite")
    with ExitStack() as stack:
        if request.param == "remote":
            options = {"url": str(stack.enter_context(drawn_service(url)).base_url), "token": SECRETS["admin"]}
        else:
            options = {"store": url}
        yield lambda wait=True: stack.enter_context(ReID(**options, wait=wait))
