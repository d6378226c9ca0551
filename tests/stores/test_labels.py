"""`labels` turns corrections into what `fit-pairs` reads."""

from contextlib import closing

import cv2
import numpy as np

from reid_plugin.cli import main
from reid_plugin.datasets.checks import check_pictures
from reid_plugin.datasets.loading import load_dataset
from reid_plugin.records import POINT, Change, TrackKey, Tracklet
from reid_plugin.stores.opening import open_store
from reid_plugin.tracking.gallery.corrections import merge_identities

PICTURE = cv2.imencode(".jpg", np.zeros((64, 32, 3), np.uint8))[1].tobytes()
CAMERAS = ("=lobby", "yard")


def test_only_corrected_people_are_saved_and_that_is_audited(tmp_path, capsys):
    url, out = str(tmp_path / "site.db"), tmp_path / "labels"
    command = ["labels", "--store", url, "--out", str(out)]
    points = np.array([(0, 0, (0, 0, 9, 9), 1)], POINT)
    tracklets = [
        Tracklet(TrackKey(CAMERAS[number % 2], "run", number), points, np.ones(4), 1, PICTURE, True, number)
        for number in range(1, 26)
    ]
    with closing(open_store(url)) as store:
        store.commit(Change(tracklets, last_identity=25), 0)
        assert (main(command), out.exists()) == (2, False)
        assert "holds no corrections" in capsys.readouterr().err
        for number in range(1, 21, 2):
            merge_identities(store, number, number + 1, "ann")
        assert main(command) == 0
        assert store.audit_entries()[-1][1].identities == tuple(range(1, 21, 2))
    assert "20 pictures of 10 people" in capsys.readouterr().out
    assert out.stat().st_mode & 0o777 == 0o700
    assert "'=lobby" in (out / "people.csv").read_text()
    dataset = load_dataset("csv", out / "people.csv")
    check_pictures(dataset, np.arange(20))
    assert (dataset.pictures.camera_names, len(dataset.pictures.identity_names)) == (CAMERAS, 10)
    assert main(command) == 2
