import os

import cv2
import numpy as np
import PIL.Image
import pytest

from reid_plugin.video import open_footage
from tests.video.clips import RED_BGR, colour_at, numbers, picture, times


def save(path, image):
    path.write_bytes(cv2.imencode(path.suffix.lower(), image)[1])


def test_natural_order_whatever_the_extension(tmp_path):
    names = ["é1.jpg", "é2.PNG", "É3.jpeg", "é09.bmp", "é10.JPG", "é11.webp", "é20.tif", "é100.ppm"]
    for number, name in enumerate(names):
        save(tmp_path / name, picture(number))
    save(tmp_path / "._é1.jpg", picture(20))
    (tmp_path / "Thumbs.db").write_text("stray")
    (tmp_path / "old.jpg").mkdir()
    footage = open_footage(tmp_path)

    assert numbers(footage) == list(range(8))
    assert times(footage) == pytest.approx(np.arange(8) / 25)
    assert (footage.size_wh, footage.fps, footage.frame_count) == ((96, 64), 25, 8)
    assert (footage.damage, footage.start_time_s) == (None, None)
    assert times(open_footage(tmp_path, fps=2))[-1] == 3.5


def test_grey_deep_transparent_and_resized_images(tmp_path):
    save(tmp_path / "0.png", picture(0)[..., 0])
    save(tmp_path / "1.png", picture(1).astype(np.uint16) * 257)
    save(tmp_path / "2.png", cv2.cvtColor(picture(2), cv2.COLOR_BGR2BGRA))
    save(tmp_path / "3.png", picture(3, (301, 150)))
    footage = open_footage(tmp_path)
    images = [frame.to_bgr() for frame in footage.frames()]

    assert numbers(footage) == [0, 1, 2, 3]
    assert {(image.shape, image.dtype.name) for image in images} == {((64, 96, 3), "uint8")}
    assert all(tuple(colour_at(image, 0.25, 0.25)) == RED_BGR for image in images[1:])


def test_exif_rotation(tmp_path):
    exif = PIL.Image.Exif()
    exif[0x0112] = 6  # Turn clockwise to view.
    PIL.Image.fromarray(np.rot90(picture(5))[..., ::-1]).save(tmp_path / "0.jpg", exif=exif)
    footage = open_footage(tmp_path)
    assert (footage.size_wh, numbers(footage)) == ((96, 64), [5])


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".bmp", ".webp", ".tif", ".ppm"])
@pytest.mark.filterwarnings("ignore:Corrupt EXIF data")
@pytest.mark.parametrize("kept", [0, 0.02, 0.7])
def test_an_unreadable_image_keeps_its_number(tmp_path, suffix, kept):
    for number in range(4):
        save(tmp_path / f"{number}{suffix}", picture(number))
    broken = tmp_path / f"2{suffix}"
    os.truncate(broken, int(kept * broken.stat().st_size))
    footage = open_footage(tmp_path)

    assert [frame.index for frame in footage.frames()] == [0, 1, 2, 3]
    assert f"1 of 4 images could not be read, the first being {broken.name}" in footage.damage
    assert numbers(footage) == [0, 1, 1, 3]


def test_an_unreadable_first_image_is_black(tmp_path):
    (tmp_path / "0.jpg").touch()
    save(tmp_path / "1.png", picture(1))
    images = [frame.to_bgr() for frame in open_footage(tmp_path).frames()]
    assert np.array_equal(images, [np.zeros_like(picture(1)), picture(1)])


def test_an_image_that_vanishes_before_it_is_converted(tmp_path):
    for number in range(2):
        save(tmp_path / f"{number}.png", picture(number))
    footage = open_footage(tmp_path)
    frames = list(footage.frames())
    (tmp_path / "1.png").unlink()
    assert np.array_equal(frames[1].to_bgr(), picture(0))
    assert "1.png" in footage.damage
