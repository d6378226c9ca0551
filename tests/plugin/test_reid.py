"""`ReID` behaves the same in this process and against a service. The people are drawn."""

import threading
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest

from reid_plugin import ReID
from reid_plugin.errors import UserError
from tests.drawn import identities, scene, walk


def test_people_keep_their_identities_across_cameras_whose_ids_collide(start):
    reid = start()
    assert identities(walk(reid.camera("lobby"), 0, red=1, green=2, blue=3)) == [1, 2, 3]
    answers = walk(reid.camera("yard"), 10, seconds=6, blue=1, white=2, red=3)
    assert identities(answers) == [3, 4, 1]
    assert all(answer.status == "confirmed" and 0.5 < answer.confidence <= 1 for answer in answers)
    yard = [(track.track_id, track.start, track.end, track.identity) for track in reid.tracks()[3:]]
    assert yard == [(1, 10, 15.9, 3), (2, 10, 15.9, 4), (3, 10, 15.9, 1)]
    assert reid.camera("YARD") is reid.camera("yard")


def test_ids_that_swap_or_start_again_do_not_mislead_it(start):
    reid = start()
    lobby = reid.camera("lobby")
    red, green = identities(walk(lobby, 0, red=1, green=2))
    for frame in range(20, 50):
        answers = lobby.update(*scene(red=frame / 10, green=frame / 10), [2, 1], time=frame / 10)
    assert identities(answers) == [red, green]
    assert identities(walk(lobby, 20, blue=1, red=2)) == [3, red]
    assert [track.identity for track in reid.tracks() if track.track_id == 1] == [red, green, 3]


def test_a_later_program_knows_the_same_people_and_tracks_outlast_close(start):
    with start() as first:
        walk(first.camera("lobby"), 0, red=1, green=2, blue=3)
    assert [track.identity for track in first.tracks()] == [1, 2, 3]
    with pytest.raises(UserError, match="closed"):
        first.camera("lobby").update(*scene(red=0))
    assert identities(walk(start().camera("gate"), 0, blue=1, red=2)) == [3, 1]


def test_a_thread_for_each_camera(start):
    reid = start()
    walk(reid.camera("first"), 0, red=1, green=2, blue=3)
    with ThreadPoolExecutor(4) as pool:
        answers = pool.map(lambda name: walk(reid.camera(name), 10, blue=1, green=2, red=3), "abcd")
    assert [identities(each) for each in answers] == [[3, 2, 1]] * 4


def test_a_reused_buffer_and_no_time(start):
    reid, buffer = start(wait=False), np.zeros((280, 320, 3), np.uint8)
    for frame in range(200):
        buffer[:], boxes = scene(red=frame / 100, green=frame / 100)
        reid.camera("lobby").update(buffer, boxes, [1, 2])
        buffer[:] = 0
        assert frame % 20 or reid.flush()
    assert reid.flush()
    assert sorted(track.identity for track in reid.tracks()) == [1, 2]


def test_subscribers_hear_of_people_and_a_failing_one_harms_nobody(start, caplog):
    reid, events, moves = start(), [], []
    reid.subscribe(lambda _: 1 / 0)
    reid.subscribe(events.append)
    moved = reid.subscribe(moves.append, ["moved"])
    walk(reid.camera("lobby"), 0, seconds=6, red="r", green="g")
    walk(reid.camera("yard"), 10, red=7)
    assert reid.flush()
    told = {(event.kind, event.identity, event.camera, event.track_id) for event in events}
    in_lobby = {(kind, *who) for kind in ("new", "confirmed") for who in [(1, "lobby", "r"), (2, "lobby", "g")]}
    assert told == in_lobby | {("moved", 1, "yard", 7)}
    assert [(event.previous_camera, int(event.time)) for event in moves] == [("lobby", 10)]
    assert "ZeroDivisionError" in caplog.text
    moved.cancel()
    walk(reid.camera("gate"), 20, green=1)
    assert reid.flush()
    assert (len(moves), events[-1].camera) == (1, "gate")


@pytest.mark.parametrize("method", ["flush", "close"])
def test_flush_and_close_deliver_unsettled_events_in_process(drawn_networks, method):
    events = []
    with ReID(wait=True) as reid:
        reid.subscribe(events.append)
        assert identities(walk(reid.camera("lobby"), 0, seconds=1.5, red="r")) == [1]
        assert events == []
        getattr(reid, method)()
        assert [(event.kind, event.identity, event.track_id) for event in events] == [("new", 1, "r")]
    assert len(events) == 1


def test_a_subscriber_who_hangs_does_not_hold_up_the_camera(start):
    reid, release = start(), threading.Event()
    reid.subscribe(lambda _: release.wait())
    assert identities(walk(reid.camera("lobby"), 0, seconds=6, red=1, green=2)) == [1, 2]
    assert not reid.flush(0.1)
    release.set()


def test_search_returns_nobody_for_blank_image(start):
    reid = start()
    walk(reid.camera("lobby"), 0, white=1)
    noisy_bgr = np.random.default_rng(0).normal(230, 4, (128, 64, 3)).astype(np.uint8)
    for image_bgr in (np.full_like(noisy_bgr, 230), noisy_bgr):
        for crop in (None, True):
            found = reid.search(image_bgr, crop=crop)
            assert (found.verdict, found.identity, found.matches, found.box_xyxy) == ("nobody", None, [], None)
            assert "blank" in found.message


def test_search_by_array_bytes_and_file_with_filters(start, tmp_path):
    reid = start()
    walk(reid.camera("lobby"), 0, red=1, green=2, blue=3)
    walk(reid.camera("yard"), 10, green=1)
    image, boxes = scene(green=3)
    cv2.imwrite(tmp_path / "photo.png", image)
    for photo in (image, tmp_path / "photo.png", (tmp_path / "photo.png").read_bytes()):
        found = reid.search(photo)
        assert (found.identity, found.matches[0].last_camera) == (2, "yard")
        assert found.verdict == "match"
        assert np.allclose(found.box_xyxy, boxes[0], atol=2)
    assert [(visit.camera, visit.start) for visit in found.matches[0].visits] == [("lobby", 0), ("yard", 10)]
    assert reid.search(scene(red=0)[0], seen_in="yard").identity is None
    assert reid.search(scene(red=0)[0], since=5).identity is None
    assert reid.search(scene(white=0)[0]).identity is None
    with pytest.raises(UserError, match="Did you mean 'yard'"):
        reid.search(image, seen_in="yart")


@pytest.mark.parametrize(("colours", "status"), [(["red"], "confirmed"), (["red", "green"], "provisional")])
def test_a_slow_host_whose_boxes_never_overlap_gets_answers(start, colours, status):
    reid = start(wait=False)
    for second in range(7):
        image, boxes = scene(**dict.fromkeys(colours, 1.6 * second))
        answers = reid.camera("lobby").update(image, boxes, colours, time=second)
        assert reid.flush()
    assert [(answer.identity, answer.status) for answer in answers] == [(1, status), (2, status)][: len(colours)]


def test_somebody_who_stays_in_view_stays_confirmed(start):
    lobby = start().camera("lobby")
    statuses = [lobby.update(*scene(red=0), [1], time=frame / 3)[0].status for frame in range(70)]
    assert set(statuses[20:]) == {"confirmed"}


def test_clips_that_each_start_at_zero_are_stored_and_found_on_their_own_clocks(start):
    reid = start()
    for camera, colour in [("lobby", "red"), ("yard", "green"), ("yard", "blue")]:
        walk(reid.camera(camera), 0, seconds=7, fps=5, **{colour: 1})
    for colour in ("red", "green", "blue"):
        (visit,) = reid.search(scene(**{colour: 0})[0]).matches[0].visits
        assert (visit.start, visit.end) == (0, pytest.approx(6, abs=2))
