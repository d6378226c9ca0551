import os
import shutil

import cv2

from reid_plugin.video import open_footage
from reid_plugin.video.digest import file_digest
from tests.video.clips import clip, picture


def test_a_video_is_known_by_its_content_until_it_grows(tmp_path):
    path = clip(tmp_path / "a.ts")
    copy = shutil.copy(path, tmp_path / "b.ts")
    os.utime(copy, (0, 0))
    assert open_footage(copy).digest == open_footage(path).digest
    copy.write_bytes(2 * path.read_bytes())
    assert open_footage(copy).digest != open_footage(path).digest


def test_large_files_of_one_size_differ_by_their_start_middle_or_end(tmp_path):
    size, change = 40_000_001, b"x" * 200_000
    digests = set()
    for position in (0, size // 3, size // 2, size - len(change)):
        with (tmp_path / "a").open("wb") as file:
            file.truncate(size)
            file.seek(position)
            file.write(change)
        digests.add(file_digest(tmp_path / "a"))
    assert len(digests) == 4


def test_a_folder_is_known_by_its_pictures_and_their_order(tmp_path):
    def digest(name, numbers):
        (tmp_path / name).mkdir()
        for place, number in enumerate(numbers):
            cv2.imwrite(str(tmp_path / name / f"{name}{place}.bmp"), picture(number))
        return open_footage(tmp_path / name).digest

    original = digest("a", [0, 1, 2])
    assert digest("renamed", [0, 1, 2]) == original
    assert original not in {digest("other", [0, 5, 2]), digest("reordered", [0, 2, 1]), digest("grown", [0, 1, 2, 3])}
