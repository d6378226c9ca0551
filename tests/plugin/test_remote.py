"""A host against a service that refuses it, hangs, goes away and comes back."""

import socket
import subprocess
import sys
import time

import pytest

from reid_plugin import ReID
from reid_plugin.errors import UserError
from reid_plugin.plugin import UnavailableError
from tests.api.service import SECRETS
from tests.drawn import identities, scene, walk
from tests.drawn_site import drawn_service
from tests.harness import free_port, wait_for


@pytest.fixture
def store_url(tmp_path):
    return str(tmp_path / "site.sqlite")


def test_the_host_carries_on_without_the_service_and_people_get_their_identities_back(store_url):
    port = free_port()
    with ReID(f"http://127.0.0.1:{port}", token=SECRETS["ingest"]) as reid:
        lobby, standing = reid.camera("lobby"), scene(red=0, green=0, blue=0)

        def until(status, told):
            def is_so():
                answers = lobby.update(*standing, [1, 2, 3])
                return identities(answers) == told and {answer.status for answer in answers} == {status}

            wait_for(is_so, 30, 0.04)

        until("unavailable", [None] * 3)
        assert "does not answer" in lobby.problem
        with drawn_service(store_url, port=port):
            until("provisional", [1, 2, 3])
        until("unavailable", [1, 2, 3])
        with pytest.raises(UnavailableError):
            reid.tracks()
        with drawn_service(store_url, port=port):
            until("provisional", [1, 2, 3])
            assert lobby.problem is None
            assert {track.identity for track in reid.tracks()} - {None} == {1, 2, 3}


def test_update_never_waits_for_a_service_that_hangs(monkeypatch):
    monkeypatch.setattr("reid_plugin.plugin.remote.CONNECT_S", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        reid = ReID(f"http://127.0.0.1:{silent.getsockname()[1]}", token="any")
        answers = walk(reid.camera("lobby"), time.time(), seconds=8, red=1)
        assert answers[0].status == "unavailable"
        assert reid.camera("lobby").drops > 0
    reid.close()


def test_operators_corrections_reach_the_host(store_url):
    with drawn_service(store_url) as service, ReID(str(service.base_url), token=SECRETS["admin"], wait=True) as reid:
        events = []
        reid.subscribe(events.append, ["merged", "split", "erased"])
        walk(reid.camera("lobby"), 0, red=1, green=2)
        walk(reid.camera("lobby"), 10, blue=3)
        walk(reid.camera("lobby"), 20)
        walk(reid.camera("lobby"), 30, white=4)
        service.post("/v1/identities/3/merge", json={"identity": 1}).raise_for_status()
        assert [track.identity for track in reid.tracks()] == [1, 2, 1, 4]
        latest = service.get("/v1/identities/1/tracks").json()["items"][0]
        service.post("/v1/identities/1/split", json={"tracks": [{"camera": "lobby", "track": latest["id"]}]})
        service.delete("/v1/identities/2")
        assert [track.identity for track in reid.tracks()] == [1, None, 5, 4]
        assert reid.flush()
    told = [(event.kind, event.identity, event.previous, event.track_id) for event in events]
    assert told == [("merged", 1, 3, None), ("split", 5, 1, 3), ("erased", 2, None, None)]


def test_mistakes_show_before_the_first_frame(store_url):
    with drawn_service(store_url) as service:
        url = str(service.base_url)
        for options, words in [
            ({"url": url, "token": "wrong"}, "refuses the token"),
            ({"url": url, "token": SECRETS["read"]}, "cannot push frames"),
            ({"url": url, "token": "any", "store": "a.db"}, "has its own store"),
            ({"url": "people.db"}, "a store as store="),
            ({"url": "http://reid.invalid", "token": "any"}, "Use https"),
        ]:
            with pytest.raises(UserError, match=words), ReID(**options) as reid:
                reid.camera("lobby")


def test_the_client_imports_only_numpy_and_opencv(store_url):
    script = """
import sys
before = {name.partition(".")[0] for name in sys.modules}
import numpy as np
from reid_plugin import ReID
image = np.full((200, 200, 3), 230, np.uint8)
image[150:] = 0
with ReID(sys.argv[1], token=sys.argv[2], wait=True) as reid:
    reid.subscribe(len)
    answers = [reid.camera("lobby").update(image, [[10, 10, 50, 110]], [1]) for _ in range(50)]
    print(answers[-1][0].identity, reid.search(image, crop=True).matches[0].identity)
print(*sorted({name.partition(".")[0] for name in sys.modules} - before - sys.stdlib_module_names))
"""
    with drawn_service(store_url) as service:
        said = subprocess.check_output(
            [sys.executable, "-c", script, str(service.base_url), SECRETS["admin"]], text=True
        )
    assert [word for word in said.split() if not word.startswith("_")] == ["1", "1", "cv2", "numpy", "reid_plugin"]
