import os
import socket
import struct
import zlib

import cv2
import pytest

from reid_plugin.errors import UserError
from reid_plugin.video import open_footage
from tests.video.clips import H264, MJPEG, clip, ffmpeg, packet_spans, picture


def assert_refused(path, cause, **options):
    with pytest.raises(UserError) as refusal:
        open_footage(path, **options)
    assert str(path) in str(refusal.value)
    assert cause in str(refusal.value).replace(str(path), "")


def test_missing(tmp_path):
    assert_refused(tmp_path / "a.mp4", "does not exist")


@pytest.mark.parametrize("name", ["a.mp4", "a.ts", "a.h264"])
def test_empty_file(tmp_path, name):
    (tmp_path / name).touch()
    assert_refused(tmp_path / name, "is empty")


@pytest.mark.parametrize("name", ["notes.txt", "notes.mp4", "notes.avi", "notes"])
def test_text(tmp_path, name):
    (tmp_path / name).write_text("Nobody came today.\n" * 500)
    assert_refused(tmp_path / name, "is not a video")


@pytest.mark.parametrize("name", ["a.mp4", "a.wav", "a.mp3"])
def test_sound(tmp_path, name):
    assert_refused(ffmpeg("-f lavfi -i sine=d=0.2", tmp_path / name), "sound but no video")


@pytest.mark.parametrize("name", ["a.m4a", "a.mp3"])
def test_sound_with_cover_art(tmp_path, name):
    cv2.imwrite(str(tmp_path / "cover.jpg"), picture(0))
    options = f"-f lavfi -i sine=d=0.2 -i {tmp_path}/cover.jpg -map 0 -map 1 -c:v copy -disposition:v attached_pic"
    assert_refused(ffmpeg(options, tmp_path / name), "sound but no video")


@pytest.mark.parametrize(("name", "encoding"), [("a.JPG", ".jpg"), ("a.png", ".png"), ("a.mp4", ".jpg")])
def test_still_picture(tmp_path, name, encoding):
    (tmp_path / name).write_bytes(cv2.imencode(encoding, picture(0))[1])
    assert_refused(tmp_path / name, "single picture")


def test_mp4_cut_before_its_index(tmp_path):
    path = clip(tmp_path / "a.mp4")
    os.truncate(path, path.stat().st_size // 2)
    assert_refused(path, "without a readable index")


def test_file_cut_within_its_first_frame(tmp_path):
    path = clip(tmp_path / "a.mp4", f"{H264} -movflags faststart")
    os.truncate(path, packet_spans(path)[0][0] + 20)
    assert_refused(path, "no frame that can be decoded")


def test_unknown_codec(tmp_path):
    path = clip(tmp_path / "a.avi", MJPEG, count=2)
    path.write_bytes(path.read_bytes().replace(b"MJPG", b"QQQQ"))
    assert_refused(path, "codec that cannot be decoded")


def test_folder_without_frames(tmp_path):
    assert_refused(tmp_path, "holds no images")
    (tmp_path / "1.jpg").write_text("no picture")
    assert_refused(tmp_path, "None of the images")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_refused_rather_than_waited_for(tmp_path):
    os.mkfifo(tmp_path / "a.mp4")
    assert_refused(tmp_path / "a.mp4", "pipe")


@pytest.mark.skipif(not hasattr(os, "geteuid") or os.geteuid() == 0, reason="root may read anything")
def test_no_permission(tmp_path):
    path = clip(tmp_path / "a.mp4", count=2)
    path.chmod(0)
    assert_refused(path, "Permission denied")


@pytest.mark.parametrize("fps", [0, -1, float("nan"), float("inf")])
def test_impossible_rate(tmp_path, fps):
    assert_refused(tmp_path, "above 0", fps=fps)


@pytest.mark.parametrize("name", ["list.m3u8", "list.ffconcat", "list.mp4"])
def test_a_playlist_opens_nothing(tmp_path, name):
    clip(tmp_path / "a.ts")
    with socket.create_server(("127.0.0.1", 0)) as server:
        for target in ("a.ts", f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"):
            hls = f"#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:1.2,\n{target}\n#EXT-X-ENDLIST\n"
            for text in (hls, f"ffconcat version 1.0\nfile {target}\n"):
                (tmp_path / name).write_text(text)
                assert_refused(tmp_path / name, "is not a video")
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_video_over_the_size_limit(tmp_path):
    (tmp_path / "a.y4m").write_bytes(b"YUV4MPEG2 W9000 H9000 F25:1 C420\nFRAME\n")
    assert_refused(tmp_path / "a.y4m", "9000x9000, over the limit of 67 megapixels")


def test_image_over_the_size_limit(tmp_path):
    png = bytearray(cv2.imencode(".png", picture(0))[1])
    png[16:24] = struct.pack(">II", 30_000, 20_000)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    (tmp_path / "1.png").write_bytes(png)
    assert_refused(tmp_path, "30000x20000, over the limit")
