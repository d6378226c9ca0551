import os

import cv2
import numpy as np
import pytest

from reid_plugin.datasets import checks
from reid_plugin.datasets.checks import check_pictures
from reid_plugin.datasets.loading import load_dataset
from reid_plugin.errors import UserError

PNG = cv2.imencode(".png", np.zeros((16, 8, 3), np.uint8))[1].tobytes()
JPEG = cv2.imencode(".jpg", np.zeros((16, 8, 3), np.uint8))[1].tobytes()
ROWS = np.arange(8)


def jpeg_that_claims(side):
    return JPEG.replace(b"\x08\x00\x10\x00\x08", b"\x08" + side.to_bytes(2) * 2, 1)


@pytest.fixture
def dataset(tmp_path):
    for row in ROWS:
        (tmp_path / f"{row}.jpg").write_bytes(JPEG)
    (tmp_path / "p.csv").write_text("path,identity,camera\n" + "".join(f"{row}.jpg,{row // 2},a\n" for row in ROWS))
    return load_dataset("csv", tmp_path / "p.csv")


@pytest.mark.parametrize(
    ("put", "fault"),
    [
        (lambda path: None, "does not exist"),
        (os.mkfifo, "is not a file"),
        (lambda path: path.symlink_to(path), "cannot be read"),
        (lambda path: path.touch(), "is empty"),
        (lambda path: path.write_text("<html>Not found</html>"), "is damaged"),
        (lambda path: path.write_bytes(PNG[:-30]), "is damaged"),
        (lambda path: path.write_bytes(jpeg_that_claims(9000)), "is 9000x9000, over the limit of 67 megapixels"),
        (lambda path: path.write_bytes(jpeg_that_claims(30000)), "is damaged, far too large"),
        (lambda path: path.touch() or os.truncate(path, checks.MAX_FILE_BYTES + 1), "is over the limit of 250 MB"),
    ],
)
def test_a_bad_file_is_named_with_its_line(dataset, put, fault):
    dataset.pictures.paths[3].unlink()
    put(dataset.pictures.paths[3])
    check_pictures(dataset, np.delete(ROWS, 3))
    with pytest.raises(UserError, match=rf"3.jpg \(line 5\) {fault}"):
        check_pictures(dataset, ROWS)


def test_the_check_stops_after_a_few_faults(dataset):
    for path in dataset.pictures.paths:
        path.unlink()
    with pytest.raises(UserError, match=r"4.jpg \(line 6\) does not exist.\nThere are more"):
        check_pictures(dataset, ROWS)
