from pathlib import Path

import numpy as np
import pytest

from reid_plugin.datasets.listing import Entry, Listing
from reid_plugin.datasets.loading import load_dataset
from reid_plugin.datasets.tracklets import tracklets_in_order
from reid_plugin.errors import UserError
from tests.datasets.trees import plant

TEXT = """path,identity,camera,split,sequence,frame
a.jpg,Ann,door,query,day 10,5
b.jpg,Ann,door,gallery,day 9,100
c.jpg,Ann,yard,gallery,Day 9,20.5
d.jpg,Bo,door,gallery,day 9,30
e.jpg,Ann,door,gallery,day 9,7
"""


def tracklets(dataset):
    found = tracklets_in_order(dataset.pictures, dataset.of_people(dataset.folds[0].tested))
    return [[dataset.pictures.paths[row].stem for row in rows] for rows in found]


def test_market_goes_by_sequence_and_frame_without_distractors(tmp_path):
    gallery = ["0000_c1s1_000001_00", "0001_c1s1_000900_01", "0001_c2s2_000005_01", "0003_c2s1_000500_01"]
    names = [f"bounding_box_test/{name}" for name in (*gallery, "0001_c1s2_000070_01")]
    names += ["query/0001_c1s1_000100_00", "bounding_box_train/0002_c1s1_1_1", "bounding_box_train/0007_c1s1_1_1"]
    assert tracklets(load_dataset("market1501", plant(tmp_path, [f"{name}.jpg" for name in names]))) == [
        ["0001_c1s1_000100_00", "0001_c1s1_000900_01"],
        ["0003_c2s1_000500_01"],
        ["0001_c2s2_000005_01"],
        ["0001_c1s2_000070_01"],
    ]


def test_msmt_goes_by_day_and_time_of_day(tmp_path):
    plant(tmp_path, ["train/x", "test/x"])
    moments = ["01_0302afternoon_0900", "01_0303morning_0020", "02_0303noon_0010", "01_0303afternoon_0005"]
    names = [f"0000_000_{moment}_0" for moment in moments]
    lists = {"train": [(0, names[0]), (1, names[0])], "query": [(0, names[3])], "gallery": [(1, f"1{names[0]}")]}
    lists["gallery"] += [(0, name) for name in names[2:0:-1]]
    for split, lines in lists.items():
        (tmp_path / f"list_{split}.txt").write_text("".join(f"{each}/{name}.jpg {each}\n" for each, name in lines))
    assert tracklets(load_dataset("msmt17", tmp_path)) == [[f"1{names[0]}"], *([name] for name in names[1:])]


def test_a_csv_file_may_give_sequences_and_frames(write):
    assert tracklets(load_dataset("csv", write("people.csv", TEXT))) == [["e", "b"], ["c"], ["d"], ["a"]]
    without = TEXT.replace("sequence", "remark")
    assert tracklets(load_dataset("csv", write("people.csv", without))) == [["a", "e", "b"], ["c"], ["d"]]


@pytest.mark.parametrize(("cells", "message"), [(",30", "sequence is ''"), ("day 9,noon", "frame is 'noon'")])
def test_they_must_be_given_in_every_row(write, cells, message):
    with pytest.raises(UserError, match=f"line 5: {message}"):
        load_dataset("csv", write("people.csv", TEXT.replace("day 9,30", cells)))


@pytest.mark.parametrize("moment", [{}, {"sequence": "1", "frame": 0}])
def test_unknown_and_tied_times_tell_nothing_of_identity_or_length(moment):
    entries = [
        Entry(Path(f"/{camera}{shot}.jpg"), f"{person:03}", camera, **moment)
        for person in range(200)
        for camera, shots in (("a", 1), ("b", 9))
        for shot in range(shots)
    ]
    pictures = Listing(Path("/"), entries).pictures
    found = tracklets_in_order(pictures, np.arange(len(entries)))
    people, lengths = pictures.identities[[rows[0] for rows in found]], list(map(len, found))
    assert sorted(lengths) == [1] * 200 + [9] * 200
    assert (np.diff(people) == 0).sum() < 6
    assert np.abs(np.corrcoef([range(400), people, lengths])[0, 1:]).max() < 0.15


@pytest.mark.parametrize(("cameras", "outfits", "count"), [("aabb", "xxxy", 3), ("aaaa", "xxxx", 4), ("", "", 4)])
def test_outfits_part_tracklets_and_without_cameras_each_picture_is_one(cameras, outfits, count):
    entries = [Entry(Path(f"/{row}.jpg"), "Ann", cameras[row : row + 1], outfits[row : row + 1]) for row in range(4)]
    assert len(tracklets_in_order(Listing(Path("/"), entries).pictures, np.arange(4))) == count
