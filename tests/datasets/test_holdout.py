from pathlib import Path

import numpy as np
import pytest

from reid_plugin.datasets.dataset import Trial
from reid_plugin.datasets.holdout import held_out
from reid_plugin.datasets.listing import Entry, Listing
from reid_plugin.datasets.protocols import matched


def table(shots, root=Path("/here")):
    entries = (Entry(root / f"{row}.jpg", *map(str, shot)) for row, shot in enumerate(shots))
    return Listing(root, entries).pictures


def names(pictures, rows):
    return {pictures.identity_names[identity] for identity in pictures.identities[rows]}


SHOTS = [(person, camera, camera // 2) for person in range(20) for camera in range(3) for _ in range(5)]


def test_whole_people_are_held_out_of_the_given_rows():
    pictures, rows = table(SHOTS), np.arange(150)
    fold = held_out(pictures, rows, share=0.3)
    trial = fold.protocols[0].trials[0]
    assert [protocol.name for protocol in fold.protocols] == ["standard", "cloth-changing"]
    assert sorted([*fold.train, *trial.gallery]) == rows.tolist()
    assert len(names(pictures, trial.gallery) - names(pictures, fold.train)) == 3
    assert len(trial.query) == 3 * 3 * 3
    assert matched(pictures, trial, fold.protocols[1].ignored).all()


def test_the_choice_depends_on_names_only():
    for pictures in table(SHOTS), table(SHOTS[::-1], Path("/elsewhere")):
        trial = held_out(pictures, np.arange(300)).protocols[0].trials[0]
        assert names(pictures, trial.gallery) == {"10", "18", "2", "7"}


def test_people_who_cross_cameras_are_shared_with_training():
    pictures = table([(person, shot * (person < 4)) for person in range(40) for shot in range(2)])
    held = names(pictures, held_out(pictures, np.arange(80)).protocols[0].trials[0].gallery)
    assert len(held) == len(held & set("0123")) == 2


@pytest.mark.parametrize("cameras", [1, 5])
def test_where_nobody_crosses_cameras_only_the_query_itself_is_left_out(cameras):
    pictures = table([(person, person % cameras) for person in range(5) for _ in range(2)])
    (protocol,) = held_out(pictures, np.arange(10)).protocols
    query = protocol.trials[0].query
    assert matched(pictures, protocol.trials[0], protocol.ignored).all()
    assert not matched(pictures, Trial(query[:1], query[:1]), protocol.ignored).any()


def test_matched_equals_the_literal_rule():
    pictures = table(np.random.default_rng(0).integers(0, (40, 3, 2), (200, 3)))
    trial, ignored = Trial(np.arange(100), np.arange(100, 200)), (pictures.cameras, pictures.outfits)
    same = [column[trial.query, None] == column[trial.gallery] for column in (pictures.identities, *ignored)]
    assert matched(pictures, trial, ignored).tolist() == (same[0] & ~same[1] & ~same[2]).any(axis=1).tolist()
