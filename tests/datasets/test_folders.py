import pytest

from reid_plugin.datasets.loading import load_dataset
from reid_plugin.errors import UserError
from tests.datasets.trees import matches, people, plant

PEOPLE = ("Ann", "Bo", "Cy", "Di")
FLAT = [f"{person}/{person}{shot}.JPG" for person in PEOPLE for shot in "12"]
BY_CAMERA = [f"{person}/{camera}/{person}-{camera}.png" for person in PEOPLE for camera in ("door", "yard")]
SPLIT = ["Train/Ann/door/1.jpg", "Train/Bo/door/1.jpg", "query/Cy/door/q.jpg", "gallery/Di/door/1.jpg"]
SPLIT += ["gallery/Cy/door/same.jpg", "gallery/cy/Yard/other.jpg"]


@pytest.mark.parametrize(("names", "cameras"), [(FLAT, ()), (BY_CAMERA, ("door", "yard"))])
def test_people_are_held_out_and_junk_is_passed_over(tmp_path, names, cameras):
    junk = [".DS_Store", "README.txt", "Ann/Thumbs.db", "Ann/._1.jpg", "Bo/@eaDir/1.jpg", "__MACOSX/Ann/1.jpg"]
    dataset = load_dataset("folders", plant(tmp_path, names + junk))
    assert (dataset.pictures.identity_names, dataset.pictures.camera_names) == (PEOPLE, cameras)
    assert "2 of the 4 people are held out" in dataset.notes[0]
    assert len(dataset.notes) == (1 if cameras else 2)
    assert [len(found) for found in matches(dataset, "standard").values()] == [1] * 4


def test_splits_are_followed(tmp_path):
    dataset = load_dataset("folders", plant(tmp_path, SPLIT))
    assert people(dataset, dataset.folds[0].train) == {"Ann", "Bo"}
    assert matches(dataset, "standard") == {"q.jpg": ["other.jpg"]}
    assert "'cy' as 'Cy'" in dataset.notes[0]


@pytest.mark.parametrize(
    ("names", "note"),
    [
        ([*FLAT, "Ann/3.heic"], "3.heic"),
        ([f"{camera}/{person}/1.jpg" for camera in "ABCD" for person in "12345"], "more cameras than people"),
    ],
)
def test_doubts_are_noted(tmp_path, names, note):
    assert note in load_dataset("folders", plant(tmp_path, names)).notes[0]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ([*FLAT, "loose.jpg"], "loose.jpg is in no person's folder"),
        ([*FLAT, "Di/door/1.jpg"], "door/1.jpg is in a camera's folder"),
        ([*BY_CAMERA, "Di/door/monday/1.jpg"], "monday is too deep"),
        ([*SPLIT, "val/Ed/door/1.jpg"], "val is not train, query or gallery"),
        ([f"wrapper/{name}" for name in FLAT], "a folder for each person, but has wrapper"),
        (["Ann/1.heic", "Bo/1.heic"], "has no JPEG"),
        (FLAT[:6], "Too few people"),
    ],
)
def test_other_layouts_are_refused(tmp_path, names, message):
    with pytest.raises(UserError, match=message):
        load_dataset("folders", plant(tmp_path, names))


def test_a_linked_person_is_a_repeat(tmp_path):
    (plant(tmp_path, FLAT) / "Ed").symlink_to("Ann")
    with pytest.raises(UserError, match=r"Ann1.JPG twice"):
        load_dataset("folders", tmp_path)
