"""A full disk, a crowd, hours of nobody, and clocks that jump."""

import subprocess
import sys
from pathlib import Path

import av
import numpy as np
import pytest

from reid_plugin import ReID
from reid_plugin.camera.tracker import CameraTracker
from reid_plugin.records import Detections
from reid_plugin.video import open_footage
from tests.drawn import identities, scene, walk


def test_a_full_disk_gives_one_message_loses_nothing_and_is_got_over(tmp_path):
    if subprocess.run("unshare -rm mount -t tmpfs none .", shell=True, cwd=tmp_path, capture_output=True).returncode:
        pytest.skip("needs the right to make namespaces")
    command = ["unshare", "-rm", sys.executable, "-m", "tests.full_disk", tmp_path, "4"]
    done = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr


def test_everybody_in_a_crowd_gets_one_tracklet():
    tracker, image = CameraTracker("square", "run"), np.zeros((720, 1320, 3), np.uint8)
    corners = np.array([(42 * column, 70 * row) for row in range(10) for column in range(30)], np.float32)
    for frame in range(48):
        boxes = np.hstack([corners, corners + np.float32([24, 60])]) + np.float32([frame, 0, frame, 0])
        sighting = tracker.look(frame, frame * 0.16, image, Detections(boxes, np.full(300, 0.9, np.float32)))
        tracklets = tracker.describe(sighting, [np.ones(2, np.float32)] * len(sighting.crops))
    assert sorted(each.key.number for each in tracklets) == list(range(1, 301))


@pytest.mark.parametrize(
    "starts_s",
    [(0, 1e7, 5), (1.7e9, 9e9, 1.7e9 + 5), (1.7e9, 1.7e9 - 3600, 0), (0, 1.7e9, -50)],
    ids=["spike", "dated spike", "set back", "set late"],
)
def test_people_are_known_across_jumps_of_the_clock(drawn_networks, starts_s):
    with ReID(wait=True) as reid:
        seen = [identities(walk(reid.camera("lobby"), start_s, red=1, blue=2)) for start_s in starts_s]
    assert seen == [[1, 2]] * 3


def test_people_are_known_after_hours_of_nobody(drawn_networks):
    with ReID(wait=True) as reid:
        camera, (empty, _) = reid.camera("lobby"), scene()
        before = identities(walk(camera, 0, red=1, blue=2))
        for time_s in range(2, 7200, 30):
            camera.update(empty, None, time=time_s)
        assert identities(walk(camera, 7200, red=3, blue=4)) == before == [1, 2]


def test_a_recorders_clock_that_is_set_midway_is_no_pause(film, tmp_path):
    with av.open(film("a.mkv", 1, 4, red=(0, 1))) as source, av.open(tmp_path / "b.mkv", "w") as copy:
        stream = copy.add_stream_from_template(source.streams.video[0])
        for packet, stamp_s in zip(source.demux(), (0, 3600, 1.7e9, 1.7e9 + 1), strict=False):
            packet.pts = packet.dts = round(stamp_s / packet.time_base)
            packet.stream = stream
            copy.mux(packet)
    assert [frame.time_s for frame in open_footage(tmp_path / "b.mkv").frames()] == [0, 3600, 3600.25, 3601.25]
