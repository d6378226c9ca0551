import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import av
import numpy as np
import pytest

from reid_plugin.video import open_footage
from tests.video.clips import (
    COUNT,
    GREEN_BGR,
    H264,
    H265,
    MJPEG,
    RED_BGR,
    clip,
    colour_at,
    ffmpeg,
    number_in,
    numbers,
    picture,
    times,
)

BT709 = "-vf scale=out_color_matrix=bt709 -colorspace bt709"
FORMATS = {
    **{f"h264.{suffix}": H264 for suffix in ("mp4", "mkv", "avi", "mov", "ts", "m2ts", "flv", "h264")},
    **{f"h265.{suffix}": H265 for suffix in ("mp4", "mkv", "ts", "hevc")},
    **{f"mjpeg.{suffix}": MJPEG for suffix in ("avi", "mov", "mkv")},
    "mpeg4.avi": "-c:v mpeg4 -bf 2 -q:v 2",
    "mpeg2.mpg": "-c:v mpeg2video -bf 2 -q:v 2",
    "uncompressed.avi": "-c:v rawvideo -pix_fmt bgr24",
    "10-bit-h264.mp4": f"{H264} -pix_fmt yuv420p10le",
    "10-bit-h265.mp4": f"{H265} -pix_fmt yuv420p10le {BT709}",
    "bt709.mp4": f"{H264} {BT709}",
    "bt2020.mp4": f"{H264} -vf scale=out_color_matrix=bt2020 -colorspace bt2020nc -color_trc arib-std-b67",
    "full-range.mp4": f"{H264} -pix_fmt yuvj420p",
    "full-range-10-bit.mkv": f"{H265} -pix_fmt yuv420p10le -vf scale=out_range=pc -color_range pc",
    "reserved-matrix.mp4": f"{H264} -bsf:v h264_metadata=matrix_coefficients=3",
    "interlaced.ts": f"{H264} -flags +ildct+ilme",
    "fragmented.mp4": f"{H264} -movflags frag_keyframe+empty_moov",
    "live.mkv": f"{H264} -live 1",
    "piped.avi": f"{MJPEG} -seekable 0",
    "offset.ts": f"{H264} -output_ts_offset 5000",
    "offset.mp4": f"{H264} -output_ts_offset 7",
    "longer-sound.mkv": f"-f lavfi -i sine=d=3 {H264}",
}


@pytest.mark.parametrize("name", FORMATS)
def test_every_frame_comes_in_order_on_time_and_in_its_colours(tmp_path, name):
    footage = open_footage(clip(tmp_path / name, FORMATS[name], fps=30))
    frames = list(footage.frames())
    images = [frame.to_bgr() for frame in frames]

    assert [frame.index for frame in frames] == [number_in(image) for image in images] == list(range(COUNT))
    assert [frame.time_s for frame in frames] == pytest.approx(np.arange(COUNT) / 30, abs=1e-3)
    assert frames[0].time_s == 0
    assert (footage.size_wh, footage.damage, footage.start_time_s) == ((96, 64), None, None)
    assert footage.fps == pytest.approx(30, rel=0.02)
    assert (images[0].shape, images[0].dtype, images[0].flags.c_contiguous) == ((64, 96, 3), np.uint8, True)
    assert colour_at(images[0], 0.25, 0.25) == pytest.approx(RED_BGR, abs=5)
    assert colour_at(images[0], 0.75, 0.25) == pytest.approx(GREEN_BGR, abs=5)


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi", "ts"])
def test_frame_count_is_close(tmp_path, suffix):
    assert open_footage(clip(tmp_path / f"a.{suffix}")).frame_count == pytest.approx(COUNT, abs=2)


@pytest.mark.parametrize("options", [MJPEG, f"{H264} -pix_fmt yuv444p"])
def test_odd_sizes(tmp_path, options):
    footage = open_footage(clip(tmp_path / "a.mkv", options, size_wh=(97, 63)))
    image = next(footage.frames()).to_bgr()
    assert (footage.size_wh, image.shape, image.flags.c_contiguous) == ((97, 63), (63, 97, 3), True)
    assert colour_at(image, 0.75, 0.25) == pytest.approx(GREEN_BGR, abs=5)


@pytest.mark.parametrize("codec", [H264, H265, "-c:v ffv1"])
@pytest.mark.parametrize("levels", ["", "-vf format=yuv420p,extractplanes=y,setrange=tv -color_range tv"])
def test_grey_video_has_three_equal_channels(tmp_path, codec, levels):
    footage = open_footage(clip(tmp_path / "a.mkv", f"{codec} -pix_fmt gray {levels}"))
    assert numbers(footage) == list(range(COUNT))
    assert np.ptp(next(footage.frames()).to_bgr(), axis=2).max() <= 1


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_rotation_tag(tmp_path, degrees, mirrored):
    with av.open(str(tmp_path / "a.mp4"), "w") as container:
        stream = container.add_stream("libx264", 25, {"crf": "5"}, width=96, height=64)
        stream.set_display_rotation(degrees, hflip=mirrored)
        container.mux(stream.encode(av.VideoFrame.from_ndarray(picture(0), format="bgr24")) + stream.encode(None))
    expected = np.rot90(picture(0), degrees // 90)[:, :: -1 if mirrored else 1]

    footage = open_footage(tmp_path / "a.mp4")
    image = next(footage.frames()).to_bgr()

    assert footage.size_wh == expected.shape[1::-1]
    assert image.flags.c_contiguous
    assert np.abs(image.astype(int) - expected).mean() < 6


@pytest.mark.parametrize(("suffix", "codec"), [("mp4", H264), ("mkv", H264), ("ts", H264), ("avi", MJPEG)])
def test_variable_frame_rate(tmp_path, suffix, codec):
    kept = [0, 1, 2, 3, 9, 10, 11, 20, 25, 26, 27, 28, 29]
    select = "+".join(f"eq(n\\,{number})" for number in kept)
    footage = open_footage(clip(tmp_path / f"a.{suffix}", f"{codec} -vf select={select} -vsync vfr"))
    assert numbers(footage) == kept
    assert times(footage) == pytest.approx(np.array(kept) / 25)
    assert footage.damage is None


def test_b_frames_copied_into_avi(tmp_path):
    footage = open_footage(ffmpeg(f"-i {clip(tmp_path / 'a.mp4')} -c copy -bsf:v h264_mp4toannexb", tmp_path / "a.avi"))
    assert footage.fps == 25
    assert times(footage) == pytest.approx(np.arange(COUNT) / 25)


def test_raw_mjpeg_runs_at_25_fps(tmp_path):
    footage = open_footage(clip(tmp_path / "a.mjpeg", MJPEG))
    assert numbers(footage) == list(range(COUNT))
    assert times(footage) == pytest.approx(np.arange(COUNT) / 25)


@pytest.mark.parametrize("first_offset_s", [0, 5000])
def test_joined_transport_streams_of_two_sizes(tmp_path, first_offset_s):
    first = clip(tmp_path / "a.ts", f"{H264} -output_ts_offset {first_offset_s}")
    second = clip(tmp_path / "b.ts", size_wh=(160, 120))
    (tmp_path / "joined.ts").write_bytes(first.read_bytes() + second.read_bytes())
    footage = open_footage(tmp_path / "joined.ts")

    assert numbers(footage) == 2 * list(range(COUNT))
    assert times(footage) == pytest.approx(np.arange(2 * COUNT) / 25)
    assert {frame.to_bgr().shape for frame in footage.frames()} == {(64, 96, 3)}
    assert footage.damage is None


def test_fps_overrides_the_timing(tmp_path):
    footage = open_footage(clip(tmp_path / "a.mp4"), fps=7)
    assert (footage.fps, footage.frame_count) == (7, COUNT)
    assert times(footage) == pytest.approx(np.arange(COUNT) / 7)


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
@pytest.mark.parametrize(
    ("tag", "expected"),
    [("2024-05-06T07:08:09Z", 1714979289), ("1970-01-01T00:00:09Z", None), ("2000-01-01T00:05:00Z", None)],
)
def test_start_time(tmp_path, suffix, tag, expected):
    path = clip(tmp_path / f"a.{suffix}", f"{H264} -metadata creation_time={tag}", count=2)
    assert open_footage(path).start_time_s == expected


def test_tags_that_are_not_utf8(tmp_path):
    path = clip(tmp_path / "a.avi", f"{MJPEG} -metadata title=camXra")
    path.write_bytes(path.read_bytes().replace(b"camXra", b"cam\xe9ra"))
    assert numbers(open_footage(path)) == list(range(COUNT))


@pytest.mark.parametrize("name", ["entrée nord.mp4", "cam%d.mp4", "12:30:00.mp4", "concat:a.mp4", "-", "a?b#c"])
def test_a_name_is_only_a_name(tmp_path, monkeypatch, name):
    clip(tmp_path / name, f"{H264} -f mp4", count=3)
    monkeypatch.chdir(tmp_path)
    assert numbers(open_footage(Path(name))) == [0, 1, 2]


def test_frames_convert_in_threads_after_the_file_is_closed(tmp_path):
    footage = open_footage(clip(tmp_path / "a.mp4"))
    expected = [frame.to_bgr() for frame in footage.frames()]
    with ThreadPoolExecutor(4) as pool:
        images = list(pool.map(lambda frame: frame.to_bgr(), list(footage.frames())))
    assert np.array_equal(images, expected)


@pytest.mark.parametrize("options", [H264, FORMATS["uncompressed.avi"]])
def test_the_caller_owns_the_pixels(tmp_path, options):
    frame = next(open_footage(clip(tmp_path / "a.avi", options)).frames())
    frame.to_bgr()[:] = 255
    assert number_in(frame.to_bgr()) == 0


@pytest.mark.skipif(not Path("/proc/self/fd").exists(), reason="needs /proc")
def test_closing_the_generator_closes_the_file(tmp_path):
    def is_open():
        for descriptor in Path("/proc/self/fd").iterdir():
            with suppress(OSError):
                if os.path.samestat(descriptor.stat(), path.stat()):
                    return True
        return False

    path = clip(tmp_path / "a.mp4")
    frames = open_footage(path).frames()
    assert not is_open()
    next(frames)
    assert is_open()
    frames.close()
    assert not is_open()
