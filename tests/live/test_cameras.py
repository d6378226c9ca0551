from contextlib import closing

import numpy as np
import pytest

from reid_plugin.config import CameraConfig
from reid_plugin.live import outbox
from reid_plugin.records import Detections
from reid_plugin.site import ConflictError, Found, Push, Query, UnavailableError
from reid_plugin.stores.opening import open_store
from tests.drawn import COLOURS_BGR
from tests.redis_server import RedisServer
from tests.service import wait_for


def crop(colour):
    return np.full((60, 24, 3), COLOURS_BGR[colour], np.uint8)


def make_query_crop(colour):
    """Return a crop with a darker top, because a search treats one flat color as a blank image."""
    crop_bgr = crop(colour)
    crop_bgr[:10] //= 2
    return crop_bgr


def frame(time_s, *colours, has_crops=True):
    boxes = np.array([(50 + 100 * place, 0, 74 + 100 * place, 60) for place in range(len(colours))], np.float32)
    crops = [crop(colour) if has_crops else None for colour in colours]
    return Push(time_s, 640, Detections(boxes.reshape(-1, 4), np.full(len(colours), 0.9, np.float32)), crops)


def visit(site, camera, start_s, *colours):
    return [[each.identity for each in site.push(camera, frame(start_s + n / 2, *colours))] for n in range(3)][-1]


def cameras(site):
    return {camera.camera: camera for camera in site.status().cameras}


def in_view(site, camera):
    return {person.identity for person in cameras(site)[camera].in_view} - {None}


def test_a_person_has_one_identity_in_two_cameras_while_a_third_is_dead(start_site, film, closed_port):
    site = start_site()
    lobby, yard = film("lobby.mp4", 11, red=(0, 11)), film("yard.mp4", 11, red=(0, 11), blue=(0, 11))
    sources = {"dead": f"rtsp://127.0.0.1:{closed_port}/x", "lobby": str(lobby), "yard": str(yard)}
    site.arrange({name: CameraConfig(source=source) for name, source in sources.items()})
    wait_for(lambda: in_view(site, "lobby") and len(in_view(site, "yard")) == 2, 10)
    assert in_view(site, "lobby") < in_view(site, "yard")
    assert (cameras(site)["dead"].state, site.status().problems) == ("retrying", [])


def test_cameras_come_and_go_while_the_others_run_on(start_site, film, tmp_path):
    site = start_site()
    lobby, yard = (CameraConfig(source=str(film(f"{n}.mp4", 11, **{n: (0, 11)}))) for n in ("red", "blue"))
    site.arrange({"lobby": lobby})
    wait_for(lambda: in_view(site, "lobby"), 10)
    (before,) = cameras(site)["lobby"].in_view
    assert 0.5 < before.confidence <= 1
    site.arrange({"lobby": lobby, "yard": yard})
    wait_for(lambda: in_view(site, "yard"), 10)
    site.arrange({"lobby": lobby})
    assert [person.key.run for camera in cameras(site).values() for person in camera.in_view] == [before.key.run]
    with closing(open_store(str(tmp_path / "site.sqlite"))) as store:
        keys = [span.key for span in store.spans(2)]
        wait_for(lambda: all(tracklet.ended for tracklet in store.read(keys)), 10)


def test_a_file_plays_once_and_its_last_tracklets_end(start_site, film, tmp_path):
    site = start_site()
    site.arrange({"lobby": CameraConfig(source=str(film("lobby.mp4", 2, red=(0, 2))))})
    with closing(open_store(str(tmp_path / "site.sqlite"))) as store:
        wait_for(lambda: any(tracklet.ended for tracklet in store.read(store.keys_since(0))), 20)
    assert (cameras(site)["lobby"].state, cameras(site)["lobby"].frames) == ("ended", 50)


@pytest.mark.parametrize("stage", ["detector", "head", "embedder"])
def test_a_failing_network_is_reported_and_costs_only_frames(stage, start_site, film):
    site = start_site()
    site.networks[stage].is_broken.set()
    site.arrange({"lobby": CameraConfig(source=str(film("lobby.mp4", 11, red=(0, 11))))})
    wait_for(lambda: cameras(site)["lobby"].drops and site.status().problems, 10)
    assert stage in site.status().problems[0]
    site.networks[stage].is_broken.clear()
    wait_for(lambda: in_view(site, "lobby") and not site.status().problems, 10)
    assert not any(crew.has_crashed for crew in site.crews())


def test_pushed_frames_are_linked_and_answered(start_site):
    site = start_site()
    assert visit(site, "door", 0, "red", "blue") == [1, 2]
    assert visit(site, "gate", 10, "blue", "green") == [2, 3]
    answers = [site.push("Gate", frame(11.01 + n, "blue", has_crops=False))[0] for n in range(6)]
    assert {answer.identity for answer in answers} == {2}
    assert (answers[0].status, answers[-1].status) == ("provisional", "confirmed")
    assert site.push("hall", frame(0, "red", has_crops=False)) == [None]
    assert site.search(make_query_crop("green"), Query()).hits[0].identity == 3


def test_a_push_that_does_not_fit_is_refused(start_site):
    site = start_site()
    site.arrange({}, elsewhere=["Lobby"])
    with pytest.raises(ConflictError, match="reads a camera of this name"):
        site.push("lobby", frame(0, "red"))
    site.push("door", frame(5, "red"))
    with pytest.raises(ConflictError, match="in order"):
        site.push("door", frame(5, "red"))


def test_a_push_after_a_failed_one_starts_afresh(start_site):
    site = start_site()
    site.networks["embedder"].is_broken.set()
    with pytest.raises(UnavailableError):
        site.push("door", frame(0, "red"))
    site.networks["embedder"].is_broken.clear()
    assert visit(site, "door", 0.2, "red") == [1]


def test_a_snapshot_is_searched_by_its_largest_person(start_site):
    site = start_site()
    visit(site, "door", 0, "red", "blue")
    snapshot = np.zeros((300, 640, 3), np.uint8)
    assert site.search(snapshot, Query()) == Found([], [], is_blank=True)
    snapshot[250:] = 60  # A floor, too dark for the detector.
    assert site.search(snapshot, Query()) == Found([], [])
    snapshot[10:70, 10:34], snapshot[100:220, 300:348] = COLOURS_BGR["red"], COLOURS_BGR["blue"]
    assert site.search(snapshot, Query()).hits[0].identity == 2


def test_retention_deletes_while_the_site_runs(start_site, tmp_path):
    site = start_site(retention_hours=2 / 3600)
    assert visit(site, "door", 0, "red") == [1]
    site.push("door", frame(5))
    wait_for(lambda: not site.search(make_query_crop("red"), Query()).hits, 30)
    with closing(open_store(str(tmp_path / "site.sqlite"))) as store:
        assert store.keys_since(0) == []
        wait_for(lambda: not store.events(0), 30)


@pytest.mark.usefixtures("redis_port")
@pytest.mark.parametrize("fault", ["killed", "full"])
def test_what_is_seen_while_redis_is_away_is_held_within_a_bound(fault, start_site, tmp_path, monkeypatch):
    monkeypatch.setattr(outbox, "MAX_HELD", 4)
    with RedisServer(tmp_path / "redis") as redis:
        site = start_site(redis.url)
        assert visit(site, "door", 0, "red") == [1]
        redis.kill() if fault == "killed" else redis.client.config_set("maxmemory", 1)
        for time_s in (10, 20, 30, 40, 50, 50.5, 51):
            with pytest.raises(UnavailableError, match="Redis"):
                site.push("gate", frame(time_s, "red", "blue"))
        association = site.status().stages[-1]
        assert (association.queued, association.shed > 0, "Redis" in association.problem) == (4, True, True)
        redis.start() if fault == "killed" else redis.client.config_set("maxmemory", 0)
        wait_for(lambda: not site.status().stages[-1].queued, 30)
        assert site.search(make_query_crop("blue"), Query()).hits[0].identity == 2
        assert visit(site, "hall", 60, "blue", "green", "red") == [2, 3, 1]


@pytest.mark.usefixtures("redis_port")
def test_a_site_starts_while_redis_is_away(start_site, tmp_path):
    with RedisServer(tmp_path / "redis") as redis:
        redis.kill()
        site = start_site(redis.url)
        redis.start()
        assert visit(site, "door", 0, "red") == [1]


@pytest.mark.usefixtures("redis_port")
def test_a_redis_that_comes_back_empty_gives_no_number_twice(start_site, tmp_path, caplog):
    with RedisServer(tmp_path / "redis", appendonly=False) as redis:
        site = start_site(redis.url)
        assert visit(site, "door", 0, "red") == [1]
        redis.kill()
        redis.start()
        wait_for(lambda: "has lost its people" in caplog.text, 30)
        assert visit(site, "gate", 10, "blue") == [2]


def test_each_camera_keeps_its_own_clock(start_site, tmp_path):
    site = start_site()
    for step in range(40):
        for camera, start_s, colour in (("door", 0, "red"), ("gate", 1e9, "blue")):
            (person,) = site.push(camera, frame(start_s + step / 5, colour))
    assert (person.identity, person.status) == (2, "confirmed")
    with closing(open_store(str(tmp_path / "site.sqlite"))) as store:
        assert {(event.key.camera, event.time_s > 1e8) for _, event in store.events(0)} == {
            ("door", False),
            ("gate", True),
        }
        assert store.head().revision < 20


def test_a_vector_that_is_not_a_number_spoils_nobody_else(start_site):
    site = start_site()
    sound = site.networks["embedder"].run
    site.networks["embedder"].run = lambda crops: sound(crops) * np.nan
    assert visit(site, "door", 0, "white") == [None]
    site.networks["embedder"].run = sound
    assert [visit(site, camera, 10, "red", "blue") for camera in ("gate", "hall")] == [[1, 2], [1, 2]]


def test_a_batch_that_breaks_the_association_is_not_sent_for_ever(start_site):
    site = start_site()
    assert visit(site, "door", 0, "red") == [1]
    sound = site.networks["embedder"].run
    site.networks["embedder"].run = lambda crops: sound(crops).astype(object)
    with pytest.raises(UnavailableError, match="log has the cause"):
        site.push("gate", frame(5, "blue"))
    site.networks["embedder"].run = sound
    assert visit(site, "hall", 10, "red") == [1]


def test_a_missing_file_plays_once_it_is_there(start_site, film, tmp_path):
    site = start_site()
    site.arrange({"lobby": CameraConfig(source=str(tmp_path / "late.mp4"))})
    wait_for(lambda: cameras(site)["lobby"].state == "failed", 10)
    film("copy.mp4", 4, red=(0, 4)).rename(tmp_path / "late.mp4")
    assert wait_for(lambda: in_view(site, "lobby"), 20) == {1}
