import time

import cv2
import numpy as np
import pytest

from reid_plugin.config import CameraConfig
from reid_plugin.video import playback
from reid_plugin.video.feed import probe
from tests.video.clips import COUNT, H264, clip, number_in, picture
from tests.video.feeds import frames_until, problem_of, status_when, watching


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return clip(tmp_path_factory.mktemp("playback") / "a.mp4", f"{H264} -movflags +faststart", fps=50)


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    """A busy machine must not make frames stale."""
    monkeypatch.setattr(playback, "STALE_AFTER_S", 60)
    monkeypatch.setattr(playback, "MAX_CATCH_UP_S", 60)


def ended(feed):
    return status_when(feed, lambda status: status.state == "ended")


def test_a_file_plays_once_and_no_frame_comes_early(video):
    asked, before_s = [], time.time()
    with watching(video, lambda time_s: asked.append((time_s, time.time())) or True) as feed:
        frames = frames_until(feed, lambda frame: frame.index == COUNT - 1)
        status = ended(feed)
        assert feed.take(0) is None
        assert feed.is_healthy()
    assert (status.problem, status.size_wh, status.frames, status.drops) == (None, (96, 64), COUNT, COUNT - len(frames))
    assert all(number_in(frame.to_bgr()) == frame.index for frame in frames)
    assert all(before_s - 0.1 < time_s < now_s + 0.001 for time_s, now_s in asked)
    assert np.diff([frame.taken_s - frame.index / 50 for frame in frames]) == pytest.approx(0, abs=1e-6)


def test_only_the_newest_wanted_frame_is_kept_and_the_others_count_as_drops(video):
    wishes = iter([True, False, False] * COUNT)
    with watching(video, lambda _: next(wishes)) as feed:
        assert ended(feed).drops == 9
        assert feed.take(0).index == 27


def test_a_folder_plays_at_the_configured_rate(tmp_path):
    for number in range(5):
        cv2.imwrite(str(tmp_path / f"{number}.png"), picture(number))
    times_s = []
    with watching(tmp_path, lambda time_s: times_s.append(time_s) or True, fps=10) as feed:
        ended(feed)
        assert number_in(feed.take(0).to_bgr()) == 4
    assert times_s[-1] - times_s[0] == pytest.approx(0.4, abs=0.1)
    assert probe(CameraConfig(source=str(tmp_path))) == "recording 96x64"


def test_damage_is_the_problem_of_a_file_that_has_ended(video, tmp_path):
    (tmp_path / "cut.mp4").write_bytes(video.read_bytes()[: video.stat().st_size // 2])
    with watching(tmp_path / "cut.mp4") as feed:
        assert "is cut short" in ended(feed).problem


@pytest.mark.parametrize(("source", "cause"), [("absent.mp4", "does not exist"), ("http://cam", "not supported")])
def test_a_bad_source_fails_and_the_feed_stays_healthy(source, cause):
    with watching(source) as feed:
        assert cause in problem_of(feed)
        assert feed.status().state == "failed"
        assert feed.is_healthy()


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
def test_a_crash_makes_the_feed_unhealthy(video):
    with watching(video, lambda _: 1 / 0) as feed:
        assert "ZeroDivisionError" in problem_of(feed)
        assert not feed.is_healthy()
