from collections import Counter

import cv2
import numpy as np
import pytest
import torch

from reid_plugin.errors import UserError
from reid_plugin.training.augmentation import MEAN_BGR, vary
from reid_plugin.training.loader import Loader
from reid_plugin.training.sampling import balanced_batches, share_of
from reid_plugin.training.settings import BatchConfig
from tests.training.tiny import TINY

BOX = np.array([0.125, 0.125, 0.5, 0.375])


def test_batches_are_balanced_and_use_nearly_every_picture_once():
    random = np.random.default_rng(0)
    labels = random.permutation(np.repeat(np.arange(200), 4 * random.integers(1, 9, 200)))
    batches = balanced_batches(labels, BatchConfig(people=5, pictures_each=4), random)
    assert all(list(Counter(labels[batch]).values()) == [4] * 5 for batch in batches)
    assert len(np.unique(batches)) == batches.size > 0.98 * len(labels)


@pytest.mark.parametrize("counts", [[300] * 7 + [6], [300] * 4 + [10] * 20])
def test_a_few_people_with_most_of_the_pictures_do_not_cut_the_epoch_short(counts):
    labels = np.repeat(np.arange(len(counts)), counts)
    batches = balanced_batches(labels, BatchConfig(people=8, pictures_each=4), np.random.default_rng(0))
    assert all(len(set(labels[batch])) == 8 for batch in batches)
    assert 0.85 * len(labels) < batches.size <= len(labels)


def test_few_people_with_few_pictures_still_fill_a_batch():
    labels = np.array([0, 1, 1, 2, 2, 2])
    (batch,) = balanced_batches(labels, BatchConfig(people=5, pictures_each=4), np.random.default_rng(0))
    assert Counter(labels[batch]) == {0: 4, 1: 4, 2: 4}
    assert set(batch) == set(range(6))


@pytest.mark.parametrize(("count", "workers"), [(12, 4), (13, 4), (1, 3), (5, 1)])
def test_workers_get_whole_batches_in_equal_numbers_and_miss_none(count, workers):
    batches = np.arange(count * 6).reshape(count, 6)
    shares = np.stack([share_of(batches, rank, workers) for rank in range(workers)])
    assert np.array_equal(np.unique(shares.reshape(-1, 6), axis=0), batches)
    assert shares.size < batches.size + 6 * workers


def marked_picture():
    picture = np.zeros((256, 128, 3), np.uint8)
    picture[32:96, 16:64] = 255
    return picture


@pytest.mark.parametrize("mirror", [False, True])
def test_a_box_follows_its_picture(mirror):
    for seed in range(10):
        varied, box = vary(marked_picture(), BOX, mirror, 0, np.random.default_rng(seed))
        x, y, width, height = cv2.boundingRect((varied[..., 0] > 127).astype(np.uint8))
        assert varied.shape == (256, 128, 3)
        assert box * (128, 256, 128, 256) == pytest.approx([x, y, x + width, y + height], abs=1)


def test_erasing_takes_its_share_of_a_copy():
    picture, random = marked_picture(), np.random.default_rng(0)
    shares = np.array([(vary(picture, BOX, False, 0.5, random)[0] == MEAN_BGR).all(axis=2).mean() for _ in range(200)])
    assert 0.4 < (shares > 0).mean() < 0.6
    assert 0.015 < shares[shares > 0].min() < shares.max() < 0.41
    assert np.array_equal(picture, marked_picture())


@pytest.fixture
def loader(tmp_path):
    paths = [tmp_path / f"{number}.png" for number in range(3)]
    for path in paths:
        cv2.imwrite(str(path), marked_picture())
    return Loader(paths, np.array([7, 8, 9]), np.array([BOX, [np.nan] * 4, BOX]), TINY, 0.5)


def test_only_visible_heads_are_cut_out(loader):
    mixed, headless = loader([np.array([1, 2, 0]), np.array([1])])
    assert mixed.bodies.shape == (3, 64, 32, 3)
    assert (mixed.labels.tolist(), mixed.headed.tolist()) == ([8, 9, 7], [1, 2])
    assert torch.equal(mixed.heads, torch.full((2, 32, 32, 3), 255, dtype=torch.uint8))
    assert (headless.heads.shape, headless.head_boxes.shape) == ((0, 32, 32, 3), (0, 4))


def test_the_seed_alone_decides_the_augmentation(loader):
    def bodies(*seed):
        return torch.cat([batch.bodies for batch in loader([np.arange(3)] * 6, seed)])

    assert torch.equal(bodies(0, 1), bodies(0, 1))
    assert not torch.equal(bodies(0, 1), bodies(0, 2))


def test_a_picture_that_has_gone_is_named(loader):
    loader.paths[2].unlink()
    with pytest.raises(UserError, match=r"2\.png cannot be read"):
        list(loader([np.arange(3)]))
