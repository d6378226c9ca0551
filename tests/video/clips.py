"""Tiny clips whose frames show their own number and which way up they are."""

import shutil
import subprocess

import av
import numpy as np
import pytest

COUNT = 30
RED_BGR, GREEN_BGR = (40, 40, 220), (60, 200, 30)
H264 = "-c:v libx264 -pix_fmt yuv420p -crf 12 -g 10 -x264-params bframes=3:b-adapt=0:scenecut=0"
H265 = "-c:v libx265 -pix_fmt yuv420p -crf 12 -preset ultrafast -x265-params log-level=none:pools=none"
MJPEG = "-c:v mjpeg -pix_fmt yuvj420p -q:v 2"


def picture(number, size_wh=(96, 64)):
    """Quarters, clockwise from the top left: red, green, noise, and a grey that gives the number."""
    width, height = size_wh
    image = np.random.default_rng(number).integers(100, 140, (height, width, 1), np.uint8).repeat(3, axis=2)
    image[: height // 2, : width // 2] = RED_BGR
    image[: height // 2, width // 2 :] = GREEN_BGR
    image[height // 2 :, : width // 2] = 10 + 8 * number
    return image


def colour_at(image, x, y):
    """The colour around a point given in fractions of the size."""
    row, column = int(y * image.shape[0]), int(x * image.shape[1])
    return image[row - 2 : row + 2, column - 2 : column + 2].mean(axis=(0, 1))


def number_in(image):
    return round((colour_at(image, 0.25, 0.75).mean() - 10) / 8)


def numbers(footage):
    return [number_in(frame.to_bgr()) for frame in footage.frames()]


def times(footage):
    return [frame.time_s for frame in footage.frames()]


def ffmpeg(options, path, stdin=b""):
    if not shutil.which("ffmpeg"):
        pytest.skip("needs ffmpeg")
    command = ["ffmpeg", "-v", "error", "-y", *options.split(), "-threads", "1", f"file:{path}"]
    subprocess.run(command, input=stdin, check=True)
    return path


def clip(path, options=H264, count=COUNT, size_wh=(96, 64), fps=25):
    pixels = b"".join(picture(number, size_wh).tobytes() for number in range(count))
    source = f"-f rawvideo -pix_fmt bgr24 -s {size_wh[0]}x{size_wh[1]} -r {fps} -i -"
    return ffmpeg(f"{source} {options} -sws_flags accurate_rnd", path, pixels)


def packet_spans(path):
    """The position and size of each video packet."""
    with av.open(str(path)) as container:
        return [(packet.pos, packet.size) for packet in container.demux(video=0) if packet.size]
