import subprocess
import threading
import time
import traceback
from itertools import groupby, pairwise
from urllib.parse import quote

import av
import numpy as np
import pytest

from reid_plugin.config import CameraConfig
from reid_plugin.errors import UserError
from reid_plugin.video import feed as feeds
from reid_plugin.video import keyframes, rtsp
from reid_plugin.video.feed import probe
from tests.rtsp import RtspServer, missing_programs
from tests.video.clips import COUNT, GREEN_BGR, H264, H265, clip, colour_at, ffmpeg, number_in, packet_spans
from tests.video.feeds import frames_until, next_frames, problem_of, status_when, watching

pytestmark = pytest.mark.skipif(bool(missing_programs()), reason=f"needs {' and '.join(missing_programs())}")

PLAIN_H264 = "-c:v libx264 -pix_fmt yuv420p -crf 12 -g 10 -bf 0 -sc_threshold 0"
PLAIN_H265 = f"{H265}:keyint=10:open-gop=0:scenecut=0:bframes=0"
PASSWORD = "s3cret#@x/%?+ é密%41"


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return clip(tmp_path_factory.mktemp("rtsp") / "a.mp4", PLAIN_H264)


@pytest.fixture
def server(tmp_path):
    with RtspServer(tmp_path) as server:
        yield server


@pytest.fixture
def camera(server, video):
    server.publish("cam", video)
    return server.url("cam")


@pytest.fixture(scope="module")
def guarded(tmp_path_factory, video):
    with RtspServer(tmp_path_factory.mktemp("guarded"), "admin", PASSWORD) as server:
        server.publish("cam", video)
        yield server


def is_rising(values):
    return all(earlier < later for earlier, later in pairwise(values))


def is_whole(frame):
    return np.allclose(colour_at(frame.to_bgr(), 0.75, 0.25), GREEN_BGR, atol=25)


def overwrite(path, packets, start):
    """Spoils packets, from a share of their length on."""
    data, spans = bytearray(path.read_bytes()), packet_spans(path)
    for position, size in (spans[number] for number in packets):
        kept = max(5, int(start * size))
        data[position + kept : position + size] = b"\xff" * (size - kept)
    path.write_bytes(data)
    return path


@pytest.mark.parametrize(("options", "codec"), [(PLAIN_H264, "h264"), (H264, "h264"), (PLAIN_H265, "hevc")])
def test_frames_come_whole_in_order_and_dated_by_this_machine(server, tmp_path, options, codec):
    server.publish("cam", clip(tmp_path / "a.mp4", options))
    asked, before_s = [], time.time()
    with watching(server.url("cam").replace("rtsp", "RTSP"), lambda time_s: asked.append(time_s) or True) as feed:
        assert probe(CameraConfig(source=server.url("cam"))) == f"{codec} 96x64"
        frames = next_frames(feed, 15)
    status = feed.status()
    assert (status.problem, status.size_wh, status.frames, status.reconnects) == (None, (96, 64), len(asked), 0)
    assert all(map(is_whole, frames))
    assert len({(number_in(frame.to_bgr()) - frame.index) % COUNT for frame in frames}) == 1
    assert is_rising([before_s - 0.1, *asked, time.time()])
    offset_s = time.time() - time.monotonic()
    assert [frame.time_s - frame.taken_s for frame in frames] == pytest.approx([offset_s] * 15, abs=0.1)


def test_a_slow_consumer_gets_the_newest_frame_and_the_rest_count_as_drops(camera):
    asked = []
    with watching(camera, lambda time_s: asked.append(time_s) or True) as feed:
        status_when(feed, lambda status: status.drops >= 10)
        replaced_s = asked[-2]
        assert feed.take(1).time_s >= replaced_s


def test_a_reader_that_fell_behind_withholds_stale_frames_and_shows_its_lag(camera):
    hiccup, over = threading.Event(), threading.Event()

    def wanted(_):
        if hiccup.is_set() and not over.is_set():
            time.sleep(2)
            over.set()
        elif over.is_set():
            time.sleep(0.01)
        return True

    with watching(camera, wanted) as feed:
        next_frames(feed, 10)
        hiccup.set()
        assert over.wait(30)
        resumed_s = time.monotonic()
        frames = frames_until(feed, lambda frame: frame.taken_s > resumed_s)
    ages_s = [resumed_s - frame.taken_s for frame in frames]
    assert not [age_s for age_s in ages_s if 1.1 < age_s < 1.9]
    assert feed.status().drops >= 20


def test_a_reader_that_cannot_keep_up_starts_afresh(camera, monkeypatch):
    monkeypatch.setattr(rtsp, "STALE_AFTER_S", 0.3)
    monkeypatch.setattr(rtsp, "MAX_CATCH_UP_S", 0.3)
    with watching(camera, lambda _: time.sleep(0.08) or True) as feed:
        assert "is read more slowly than it films" in problem_of(feed)
        frames_until(feed, lambda frame: frame.session > 0)


def test_a_killed_server_is_retried_until_it_is_back(server, camera, video):
    with watching(camera) as feed:
        frames = next_frames(feed, 3)
        server.kill()
        status = status_when(feed, lambda status: "refused the connection" in (status.problem or ""))
        assert status.state == "retrying"
        server.start()
        server.publish("cam", video)
        frames += frames_until(feed, lambda frame: frame.session != frames[0].session)
        status = feed.status()
    assert (status.state, status.problem, status.reconnects) == ("live", None, 1)
    assert is_rising([frame.time_s for frame in frames])


def test_a_stalled_server_times_out_and_is_read_again(server, camera, monkeypatch):
    monkeypatch.setattr(rtsp, "TIMEOUT_S", 1)
    with watching(camera) as feed:
        [first] = next_frames(feed, 1)
        server.pause()
        assert "stopped sending video" in problem_of(feed)
        with pytest.raises(UserError, match=r"timed out\. Check the host"):
            probe(CameraConfig(source=camera))
        server.resume()
        frames_until(feed, lambda frame: frame.session != first.session)


def test_closing_does_not_wait_for_a_stalled_server(server, camera, monkeypatch):
    monkeypatch.setattr(rtsp, "TIMEOUT_S", 1800)
    with watching(camera, lambda _: False) as feed:
        status_when(feed, lambda status: status.state == "live")
        server.pause()
        assert feed.take(0.2) is None
    assert feed.take(3600) is None


def test_a_new_publisher_may_bring_another_resolution(server, video, tmp_path):
    larger, publisher = clip(tmp_path / "b.mp4", PLAIN_H264, size_wh=(160, 96)), server.publish("cam", video)
    with watching(server.url("cam")) as feed:
        [first] = next_frames(feed, 1)
        publisher.stop()
        server.publish("cam", larger)
        last = frames_until(feed, lambda frame: frame.size_wh == (160, 96))[-1]
    assert last.session != first.session
    assert (first.to_bgr().shape, last.to_bgr().shape) == ((64, 96, 3), (96, 160, 3))


def test_a_resolution_change_within_a_stream_starts_a_session(server, tmp_path):
    sizes_wh = [(96, 64), (160, 96)] * 15
    parts = {size_wh: clip(tmp_path / f"{size_wh[0]}.h264", PLAIN_H264, 20, size_wh) for size_wh in set(sizes_wh)}
    joined = b"".join(parts[size_wh].read_bytes() for size_wh in sizes_wh)
    server.publish("cam", ffmpeg("-f h264 -r 25 -i - -c copy", tmp_path / "both.mp4", joined))
    with watching(server.url("cam")) as feed:
        frames = frames_until(feed, lambda frame: frame.session >= 2)
        assert feed.status().reconnects == 0
    assert len({frame.size_wh for frame in frames}) == 2
    assert all(frame.to_bgr().shape[1::-1] == frame.size_wh and is_whole(frame) for frame in frames)
    assert all(len({each.size_wh for each in part}) == 1 for _, part in groupby(frames, lambda each: each.session))
    assert all(frame.index == number_in(frame.to_bgr()) for frame in frames if frame.session > 0)


def test_frames_from_a_corrupt_packet_to_the_next_keyframe_are_held_back_but_counted(server, tmp_path):
    server.publish("cam", overwrite(clip(tmp_path / "a.mp4", PLAIN_H264), [13], 0.3))
    with watching(server.url("cam")) as feed:
        frames = next_frames(feed, COUNT)
    numbers = [number_in(frame.to_bgr()) for frame in frames]
    assert not set(numbers) & set(range(13, 20))
    assert len({(number - frame.index) % COUNT for number, frame in zip(numbers, frames, strict=True)}) == 1


def test_a_camera_with_an_error_in_every_frame_does_not_stay_dark(server, tmp_path, monkeypatch):
    monkeypatch.setattr(keyframes, "PATIENCE_S", 0.5)
    server.publish("cam", overwrite(clip(tmp_path / "a.mp4", PLAIN_H264), range(COUNT), 0.8))
    with watching(server.url("cam")) as feed:
        assert all(map(is_whole, next_frames(feed, 10)))


@pytest.mark.parametrize("options", [f"{PLAIN_H264} -intra-refresh 1", f"{PLAIN_H265}:intra-refresh=1"])
def test_a_camera_that_sends_no_keyframes_is_read(server, tmp_path, monkeypatch, options):
    monkeypatch.setattr(keyframes, "PATIENCE_S", 1)
    still = clip(tmp_path / "still.mp4", PLAIN_H264, count=1, size_wh=(256, 128))
    server.publish("cam", ffmpeg(f"-stream_loop 999 -i {still} {options}", tmp_path / "a.mp4"), loop=False)
    time.sleep(0.3)  # The stream's only keyframe is its first frame.
    with watching(server.url("cam")) as feed:
        assert all(map(is_whole, next_frames(feed, 5)))


def test_grey_frames_never_pass_however_long_the_keyframe_takes(server, tmp_path, monkeypatch):
    monkeypatch.setattr(keyframes, "PATIENCE_S", 0.1)
    still = clip(tmp_path / "still.mp4", PLAIN_H264, count=1)
    server.publish("cam", ffmpeg(f"-stream_loop 49 -i {still} {PLAIN_H265}:keyint=50", tmp_path / "a.mp4"))
    time.sleep(0.3)
    with watching(server.url("cam")) as feed:
        assert all(map(is_whole, next_frames(feed, 5)))


def test_packets_that_never_decode_trip_the_watchdog(server, tmp_path, monkeypatch):
    monkeypatch.setattr(rtsp, "MAX_BLIND_S", 0.5)
    slices_only = clip(tmp_path / "a.mp4", f"{PLAIN_H264} -bsf:v filter_units=remove_types=6")
    server.publish("cam", overwrite(slices_only, range(COUNT), 0))
    with pytest.raises(UserError, match="sent no picture that can be decoded"):
        probe(CameraConfig(source=server.url("cam")))


def test_a_missing_path_and_a_stream_of_sound_are_told_apart(server, tmp_path):
    server.publish("radio", ffmpeg("-f lavfi -i sine -t 1", tmp_path / "a.m4a"))
    with pytest.raises(UserError, match="offers no video"):
        probe(CameraConfig(source=server.url("radio")))
    with pytest.raises(UserError, match="has no stream at that path"):
        probe(CameraConfig(source=server.url("absent")))


@pytest.mark.parametrize("typed", [None, PASSWORD, quote(PASSWORD, safe="")], ids=["setting", "raw", "encoded"])
def test_any_password_works_and_stays_out_of_the_log(guarded, typed):
    if typed:
        config = CameraConfig(source=guarded.url("cam").replace("//", f"//admin:{typed}@"))
    else:
        config = CameraConfig(source=guarded.url("cam"), user="admin", password=PASSWORD)
    av.logging.set_level(av.logging.DEBUG)
    try:
        with av.logging.Capture() as log:
            assert probe(config) == "h264 96x64"
    finally:
        av.logging.set_level(None)
    assert log
    assert "s3cret" not in f"{log} {config!r}"


def test_an_error_shows_only_the_scheme_host_and_port(closed_port, capfd):
    with pytest.raises(UserError, match=f"^rtsp://127.0.0.1:{closed_port} refused the connection") as caught:
        probe(CameraConfig(source=f"rtsp://admin:{PASSWORD}@127.0.0.1:{closed_port}/{PASSWORD[:6]}?k={PASSWORD[:6]}"))
    assert caught.value.__context__ is None
    assert "s3cret" not in f"{traceback.format_exception(caught.value)} {capfd.readouterr()}"


def test_a_wrong_password_is_named_and_retried_until_the_camera_takes_it(tmp_path, video, monkeypatch):
    monkeypatch.setattr(feeds, "LOGIN_RETRY_S", (0.5, 0.5))
    with RtspServer(tmp_path, "admin", "old") as server:
        with watching(server.url("cam"), user="admin", password=PASSWORD) as feed:
            status = status_when(feed, lambda status: "refused the user or password" in (status.problem or ""))
            server.kill()
            server.password = PASSWORD
            server.start()
            server.publish("cam", video)
            next_frames(feed, 1)
        assert (status.state, feed.status().reconnects) == ("retrying", 0)
        assert "s3cret" not in repr(status)


def test_rtsps_needs_a_trusted_certificate_for_that_host(tmp_path, video, monkeypatch):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    options = "req -x509 -newkey rsa:2048 -nodes -subj /CN=cam -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(["openssl", *options.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True)
    with RtspServer(tmp_path, tls=(certificate, key)) as server:
        server.publish("cam", video)
        with pytest.raises(UserError, match="has no trusted certificate"):
            probe(CameraConfig(source=server.url("cam")))
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert probe(CameraConfig(source=server.url("cam"))) == "h264 96x64"
        with pytest.raises(UserError, match="has no trusted certificate"):
            probe(CameraConfig(source=server.url("cam").replace("127.0.0.1", "localhost")))
