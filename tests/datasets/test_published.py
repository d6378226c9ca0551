import json

import numpy as np
import pytest

from reid_plugin.datasets import listing
from reid_plugin.datasets.loading import NAMES, load_dataset
from reid_plugin.errors import UserError
from tests.datasets.trees import matches, people, plant, protocols

MARKET = [
    *(f"bounding_box_train/{name}" for name in ("0002_c1s1_1_1.jpg", "0007_c2s1_1_1.jpg", "Thumbs.db", "._0002.jpg")),
    "query/0001_c1s1_1_0.jpg.jpg",
    *(f"bounding_box_test/{name}s1_1_1.jpg" for name in ("-1_c1", "0000_c1", "0001_c1", "0001_c2")),
]
VIPER = [f"cam_{camera}/{person:03}_{angle}.bmp" for camera, angle in (("a", 0), ("b", 90)) for person in range(12)]


def test_market_drops_junk_and_keeps_distractors(tmp_path):
    plant(tmp_path / "market1501/Market-1501", MARKET)
    plant(tmp_path / "__MACOSX/Market-1501", MARKET)
    dataset = load_dataset("market1501", tmp_path)
    assert people(dataset, dataset.folds[0].train) == {"0002", "0007"}
    assert people(dataset, protocols(dataset)["standard"].trials[0].gallery) == {"0000", "0001"}
    assert matches(dataset, "standard") == {"0001_c1s1_1_0.jpg.jpg": ["0001_c2s1_1_1.jpg"]}
    assert dataset.notes == ()


@pytest.mark.parametrize(("train", "test"), [("train", "test"), ("mask_train_v2", "mask_test_v2")])
def test_msmt_numbers_training_and_test_people_apart(tmp_path, train, test):
    plant(tmp_path, [f"{train}/x", f"{test}/x"])
    lists = {"train": [(0, 1), (1, 1)], "val": [(0, 2)], "query": [(0, 1)], "gallery": [(0, 1), (0, 12), (1, 1)]}
    for split, shots in lists.items():
        lines = [f"000{person}/000{person}_000_{camera:02}_{split}.jpg {person}\r\n" for person, camera in shots]
        (tmp_path / f"list_{split}.txt").write_text("".join(lines))
    dataset = load_dataset("msmt17", tmp_path)
    assert len(dataset.folds[0].train) == 2
    assert [path.parts[-3] for path in dataset.pictures.paths] == [train] * 2 + [test] * 4
    assert matches(dataset, "standard") == {"0000_000_01_query.jpg": ["0000_000_12_gallery.jpg"]}
    (tmp_path / "list_query.txt").write_text("0000/0000_000_01_query.jpg 0\nbroken\n")
    with pytest.raises(UserError, match=r"list_query.txt, line 2: 'broken'"):
        load_dataset("msmt17", tmp_path)


def test_prcc_searches_camera_a_single_and_multi_shot(tmp_path):
    names = [f"{split}/{person}/{camera}_1.jpg" for split in ("train", "val") for person in "89" for camera in "ABC"]
    names += [f"test/{camera}/{person}/{shot}.jpg" for camera in "ABC" for person in "12" for shot in range(4)]
    plant(tmp_path / "sketch", names)
    plant(tmp_path / "rgb", names)
    dataset = load_dataset("prcc", tmp_path)
    cameras = np.array(dataset.pictures.camera_names)[dataset.pictures.cameras]
    assert dataset.root.name == "rgb"
    assert dataset.pictures.outfits[dataset.folds[0].train].tolist() == [0, 0, 1] * 2
    assert [
        (name, len(each.trials), *("".join(cameras[rows]) for rows in (each.trials[0].query, each.trials[0].gallery)))
        for name, each in protocols(dataset).items()
    ] == [
        ("cloth-changing", 10, "C" * 8, "AA"),
        ("cloth-changing-multi-shot", 1, "C" * 8, "A" * 8),
        ("same-clothes", 10, "B" * 8, "AA"),
        ("same-clothes-multi-shot", 1, "B" * 8, "A" * 8),
    ]
    galleries = [trial.gallery for trial in protocols(dataset)["cloth-changing"].trials]
    assert all(people(dataset, rows) == {"test/1", "test/2"} for rows in galleries)
    assert len(np.unique(galleries, axis=0)) > 3


@pytest.mark.parametrize("name", ["celeb-reid", "celeb-reid-light"])
def test_celeb_offers_both_rules(tmp_path, name):
    names = ["train/1_1_0", "train/2_1_0", "query/1_12_0", "gallery/1_15_0", "gallery/1_25_0", "gallery/2_1_0"]
    dataset = load_dataset(name, plant(tmp_path, [f"{each}.jpg" for each in names]))
    assert dataset.pictures.cameras is None
    assert matches(dataset, "standard") == {"1_12_0.jpg": ["1_25_0.jpg"]}
    assert matches(dataset, "all-matches") == {"1_12_0.jpg": ["1_15_0.jpg", "1_25_0.jpg"]}


def test_ltcc_cloth_changing_drops_the_camera_and_the_outfit(tmp_path):
    names = ["train/001_1_c1", "train/002_1_c1", "query/094_1_c1", "query/095_1_c1", "test/095_1_c2"]
    names += ["test/094_1_c12", "test/094_2_c1", "test/094_2_c2"]
    dataset = load_dataset("ltcc", plant(tmp_path, [f"{each}_0.png" for each in names]))
    assert matches(dataset, "standard")["094_1_c1_0.png"] == ["094_1_c12_0.png", "094_2_c2_0.png"]
    assert matches(dataset, "cloth-changing") == {"094_1_c1_0.png": ["094_2_c2_0.png"], "095_1_c1_0.png": []}
    assert dataset.notes[0].startswith("cloth-changing skips 1 of 2 queries")
    assert dataset.notes[0].endswith("has '095' only with the query's camera or outfit.")


def test_viper_has_ten_halves_in_both_directions(tmp_path):
    dataset = load_dataset("viper", plant(tmp_path, VIPER))
    assert len({tuple(fold.train) for fold in dataset.folds}) == 10
    for fold in dataset.folds:
        forth, back = fold.protocols[0].trials
        assert len(fold.train) == 12
        assert dataset.pictures.cameras[[*forth.query, *forth.gallery]].tolist() == [0] * 6 + [1] * 6
        assert np.array_equal([back.gallery, back.query], [forth.query, forth.gallery])


def test_the_real_viper_follows_its_splits(shared):
    dataset = load_dataset("viper", shared("viper"))
    listed = [set(split["test"]) for split in json.loads(shared("viper/splits.json").read_text())]
    assert [people(dataset, fold.protocols[0].trials[0].query) for fold in dataset.folds] == listed
    assert {len(fold.train) for fold in dataset.folds} == {632}


@pytest.mark.parametrize("text", ["{", "[]", "[1]", '[{"train": []}]', '[{"test": []}]', '[{"test": ["999", 1]}]'])
def test_bad_viper_splits_are_refused(tmp_path, text):
    (plant(tmp_path, VIPER) / "splits.json").write_text(text)
    with pytest.raises(UserError, match=r"splits.json.*remove it"):
        load_dataset("viper", tmp_path)


@pytest.mark.parametrize("given", ["", "Persons"])
def test_ilids_has_one_gallery_picture_for_each_of_60_people(tmp_path, given):
    plant(tmp_path, [f"Persons/{person:04}00{shot}.jpg" for person in range(119) for shot in range(3)])
    dataset = load_dataset("ilids", tmp_path / given)
    assert len({tuple(fold.train) for fold in dataset.folds}) == 10
    for fold in dataset.folds:
        (usual,), (single,) = (protocol.trials for protocol in fold.protocols)
        assert [len(rows) for rows in (fold.train, usual.query, single.query, usual.gallery)] == [177, 120, 60, 60]
        assert len(people(dataset, usual.gallery)) == 60
        assert set(single.query) < set(usual.query) - set(usual.gallery)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("root", ["absent", "archive.zip", "other", "x" * 300], ids=lambda root: root[:7])
def test_a_wrong_root_is_named(tmp_path, name, root):
    plant(tmp_path, ["archive.zip", "other/notes.txt"])
    with pytest.raises(UserError, match=root):
        load_dataset(name, tmp_path / root)


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (VIPER, "should have bounding_box_train, query, bounding_box_test, but has cam_a, cam_b"),
        ([*MARKET, "query/holiday.jpg"], "holiday.jpg is not named like 0002_c1s1"),
        ([name.replace(".jpg.jpg", ".txt") for name in MARKET], "query should have pictures.*has 0001_c1s1_1_0.txt"),
        ([f"{copy}/{name}" for copy in "ab" for name in MARKET], "more than one such data set"),
    ],
)
def test_a_wrong_layout_says_what_was_expected(tmp_path, names, message):
    with pytest.raises(UserError, match=message):
        load_dataset("market1501", plant(tmp_path, names))


def test_an_unknown_name_lists_the_known(tmp_path):
    with pytest.raises(UserError, match="Choose from market1501"):
        load_dataset("market", tmp_path)


def test_too_many_pictures_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(listing, "MAX_PICTURES", 20)
    with pytest.raises(UserError, match="limit of 20 pictures"):
        load_dataset("viper", plant(tmp_path, VIPER))
