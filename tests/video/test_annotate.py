import json
import os
import queue
import resource
import shutil
import signal
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import av
import numpy as np
import pytest

from reid_plugin.errors import UserError
from reid_plugin.video import Label, open_footage, write_annotated
from reid_plugin.video.drawing import draw_labels
from tests.video.clips import H264, MJPEG, RED_BGR, clip, colour_at, numbers, times

BLUE_RGB = (20, 60, 230)
PLAYER = """<video src="out.mp4" muted autoplay></video><script>
const video = document.querySelector("video");
video.onended = video.onerror = () => {
  const canvas = document.createElement("canvas").getContext("2d");
  canvas.drawImage(video, 0, 0, 100, 100);
  const bgr = [...canvas.getImageData(25, 25, 1, 1).data].slice(0, 3).reverse();
  const body = JSON.stringify({error: video.error?.message, width: video.videoWidth, seconds: video.duration, bgr});
  fetch("/", {method: "POST", body});
};
</script>"""


@pytest.fixture
def footage(tmp_path):
    return open_footage(clip(tmp_path / "odd.avi", MJPEG, count=6, size_wh=(97, 63)))


def test_labels_appear_on_their_own_frames(tmp_path, footage):
    calls = []
    labels = (Label(frame, (97 * 0.6, 40, 90, 60), "7", BLUE_RGB) for frame in (1, 1, 4, 99))
    write_annotated(footage, labels, tmp_path / "12:30 é%d.mp4", lambda: calls.append(1))
    result = open_footage(tmp_path / "12:30 é%d.mp4")
    images = [frame.to_bgr() for frame in result.frames()]

    assert numbers(result) == list(range(6))
    assert len(calls) == 6
    edges = [image[380, 428:436].astype(int) for image in images]
    assert [index for index, edge in enumerate(edges) if (edge[:, 0] - edge[:, 2]).max() > 80] == [1, 4]
    assert colour_at(images[0], 0.25, 0.25) == pytest.approx(RED_BGR, abs=8)


def test_the_file_is_h264_420_with_its_index_first(tmp_path, footage):
    write_annotated(footage, [], tmp_path / "out.mp4")
    with av.open(str(tmp_path / "out.mp4")) as container:
        decoder = container.streams.video[0].codec_context
        assert (decoder.name, decoder.pix_fmt) == ("h264", "yuv420p")
        assert container.duration / av.time_base == pytest.approx(6 / 25)
    data = (tmp_path / "out.mp4").read_bytes()
    assert data.index(b"moov") < data.index(b"mdat")


@pytest.mark.parametrize(
    ("source_wh", "expected_wh"),
    [((97, 63), (720, 468)), ((1001, 563), (1000, 564)), ((2560, 1440), (1920, 1080)), ((1440, 2560), (1080, 1920))],
)
def test_output_size(tmp_path, source_wh, expected_wh):
    write_annotated(open_footage(clip(tmp_path / "a.avi", MJPEG, 1, source_wh)), [], tmp_path / "out.mp4")
    assert open_footage(tmp_path / "out.mp4").size_wh == expected_wh


def test_variable_timing_is_kept(tmp_path):
    footage = open_footage(clip(tmp_path / "a.mp4", f"{H264} -vf setpts=N*N/25/TB -vsync vfr", count=6))
    write_annotated(footage, [], tmp_path / "out.mp4")
    assert times(open_footage(tmp_path / "out.mp4")) == pytest.approx(np.arange(6) ** 2 / 25)


def test_ctrl_c_leaves_a_valid_shorter_file(tmp_path, footage):
    def labels():
        yield Label(3, (10, 10, 20, 20), "1", BLUE_RGB)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_annotated(footage, labels(), tmp_path / "out.mp4")
    result = open_footage(tmp_path / "out.mp4")
    assert (numbers(result), result.damage) == ([0, 1, 2], None)


def test_a_real_signal_loses_no_packet(tmp_path, request):
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job starts with it ignored.
    request.addfinalizer(partial(signal.signal, signal.SIGINT, previous))
    footage = open_footage(clip(tmp_path / "a.mp4"))
    done = []

    def on_frame():
        done.append(1)
        if len(done) == 18:
            timer.start()
        if len(done) == 29:
            timer.join()

    timer = threading.Timer(0.003, signal.raise_signal, [signal.SIGINT])
    with pytest.raises(KeyboardInterrupt):
        write_annotated(footage, [], tmp_path / "out.mp4", on_frame)
    result = open_footage(tmp_path / "out.mp4")
    assert numbers(result) in (list(range(len(done))), list(range(len(done) + 1)))
    assert result.damage is None


def test_labels_out_of_order(tmp_path, footage):
    with pytest.raises(ValueError, match="frame order"):
        write_annotated(footage, [Label(frame, (0, 0, 9, 9), "", BLUE_RGB) for frame in (2, 1)], tmp_path / "out.mp4")


def test_unwritable_output(tmp_path, footage):
    with pytest.raises(UserError, match=r"missing/out\.mp4 cannot be written"):
        write_annotated(footage, [], tmp_path / "missing/out.mp4")


def test_a_video_that_does_not_fit_leaves_the_earlier_one(footage, write):
    path, usual = write("out.mp4", "earlier"), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, usual[1]))
    try:
        with pytest.raises(UserError, match="cannot be written"):
            write_annotated(footage, [], path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert path.read_bytes() == b"earlier"


def test_the_whole_text_stays_inside_the_picture():
    def ink(box_xyxy):
        image = np.zeros((400, 720, 3), np.uint8)
        draw_labels(image, [Label(0, box_xyxy, "person 108", BLUE_RGB)], (720, 400))
        return (image[..., 2] > 150).sum()

    assert ink((300, 200, 350, 300)) > 100
    assert ink((300, 200, 350, 300)) == ink((-30, -30, 20, 90)) == ink((710, 0, 1e12, 90)) == ink((5, 398, 50, 500))
    assert ink((800, 0, 900, 90)) == ink((np.nan, 0, 90, 90)) == 0


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_it_plays_in_a_browser(tmp_path, footage):
    write_annotated(footage, [], tmp_path / "out.mp4")
    (tmp_path / "index.html").write_text(PLAYER)
    reports = queue.Queue()

    class Handler(SimpleHTTPRequestHandler):
        def do_POST(self):
            reports.put(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))

    command = [
        "chromium",
        *["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"],
        *["--disable-component-update", "--disable-sync", f"--user-data-dir={tmp_path / 'profile'}"],
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        "--no-proxy-server",
        *["--no-sandbox"] * (os.geteuid() == 0),
    ]
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        with subprocess.Popen([*command, f"http://127.0.0.1:{server.server_port}/"], process_group=0) as browser:
            try:
                report = reports.get(timeout=60)
            finally:
                os.killpg(browser.pid, signal.SIGKILL)
                server.shutdown()

    assert report == {"width": 720, "seconds": pytest.approx(6 / 25), "bgr": pytest.approx(RED_BGR, abs=8)}
