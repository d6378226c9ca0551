import csv

import cv2
import pytest

PEOPLE = 50


@pytest.fixture(scope="session")
def table(shared, tmp_path_factory):
    """Some of VIPeR's people in a CSV file. The third camera is the second one's mirror image, in other colours."""
    folder = tmp_path_factory.mktemp("people")
    rows = [("path", "identity", "camera", "split")]
    views = (sorted(shared(f"viper/{camera}").iterdir())[: PEOPLE + 2] for camera in ("cam_a", "cam_b"))
    for person, (a, b) in enumerate(zip(*views, strict=True)):
        cv2.imwrite(str(c := folder / f"{person}.png"), cv2.imread(str(b))[:, ::-1, ::-1])
        splits = ["train"] * 3 if person < PEOPLE else ["query", "gallery", "gallery"]
        rows += zip((a, b, c), [f"Person {person}"] * 3, "abc", splits, strict=True)
    with (folder / "people.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return folder / "people.csv"


@pytest.fixture
def models(shared, monkeypatch):
    monkeypatch.setenv("REID_MODELS", str(shared("models")))
    return shared("models")
