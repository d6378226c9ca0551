import numpy as np
import pytest

from reid_plugin.video import open_footage
from tests.video.clips import COUNT, H264, H265, MJPEG, clip, numbers, packet_spans, times

CUTTABLE = {
    "a.mp4": f"{H264} -movflags faststart",
    "fragmented.mp4": f"{H264} -movflags frag_keyframe+empty_moov",
    "a.mkv": H264,
    "live.mkv": f"{H264} -live 1",
    "a.avi": H264,
    "mjpeg.avi": MJPEG,
    "a.ts": H264,
    "a.m2ts": H264,
    "h265.ts": H265,
}


@pytest.mark.parametrize("name", CUTTABLE)
def test_a_cut_file_gives_the_same_earlier_frames_and_says_so(tmp_path, name):
    whole = clip(tmp_path / name, CUTTABLE[name])
    expected = list(open_footage(whole).frames())
    cut = tmp_path / f"cut-{name}"
    for packets, (position, size) in list(enumerate(packet_spans(whole)))[12:20]:
        cut.write_bytes(whole.read_bytes()[: (position + size // 2) | 1])
        footage = open_footage(cut)
        frames = list(footage.frames())

        assert packets - 3 <= len(frames) <= packets
        assert [frame.time_s for frame in frames] == [frame.time_s for frame in expected[: len(frames)]]
        assert all(np.array_equal(a.to_bgr(), b.to_bgr()) for a, b in zip(frames, expected, strict=False))
        assert footage.damage.startswith(f"{cut} is cut short; {len(frames)} frames were read")


@pytest.mark.parametrize(("name", "options"), [("a.mp4", H264), ("a.mov", MJPEG), ("h265.mp4", H265)])
def test_decoding_goes_on_past_a_corrupt_packet(tmp_path, name, options):
    path = clip(tmp_path / name, f"{options} -g 10")
    position, size = packet_spans(path)[13]
    data = bytearray(path.read_bytes())
    data[position : position + size] = b"\x7f" * size
    path.write_bytes(data)
    footage = open_footage(path)

    assert numbers(footage)[-8:] == list(range(COUNT - 8, COUNT))
    assert times(footage)[-1] == pytest.approx((COUNT - 1) / 25)
    assert "could not be decoded" in footage.damage


@pytest.mark.parametrize("name", ["a.mkv", "live.mkv", "mjpeg.avi", "h265.ts"])
def test_a_hole_that_the_demuxer_skips_is_reported(tmp_path, name):
    path = clip(tmp_path / name, f"{CUTTABLE[name]} -g 10")
    spans = packet_spans(path)
    start, end = spans[13][0] - 16, spans[15][0] - 16
    data = bytearray(path.read_bytes())
    data[start:end] = bytes(end - start)
    path.write_bytes(data)
    footage = open_footage(path)

    assert len(numbers(footage)) < COUNT
    assert numbers(footage)[-1] == COUNT - 1
    assert footage.damage.startswith(f"{path} has parts that could not be decoded")


@pytest.mark.parametrize("codec", [H264, f"{H265}:open-gop=0:keyint=10"])
def test_a_recording_that_opens_between_keyframes_is_intact(tmp_path, codec):
    path = clip(tmp_path / "a.ts", codec)
    path.write_bytes(path.read_bytes()[packet_spans(path)[4][0] :])
    footage = open_footage(path)
    assert numbers(footage) == list(range(10, COUNT))
    assert footage.damage is None


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi", "ts"])
@pytest.mark.parametrize("trailer", [bytes(100), b"a vendor's own trailer"], ids=["padding", "text"])
def test_a_trailer_is_not_damage(tmp_path, suffix, trailer):
    path = clip(tmp_path / f"a.{suffix}")
    path.write_bytes(path.read_bytes() + trailer)
    footage = open_footage(path)
    assert numbers(footage) == list(range(COUNT))
    assert footage.damage is None
