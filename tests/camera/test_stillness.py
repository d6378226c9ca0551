import numpy as np

from reid_plugin.camera.stillness import Stillness


def picture(seed, left=None):
    """A noisy wall, and perhaps a small, faint person."""
    image = np.random.default_rng(seed).normal(100, 5, (290, 363, 3))
    if left is not None:
        image[100:160, left : left + 20] += 12
    return image.astype(np.uint8)


def test_noise_is_still_and_the_detector_looks_every_two_seconds_all_the_same():
    stillness = Stillness()
    assert [step for step in range(25) if not stillness.holds(step / 5, picture(step))] == [0, 10, 20]


def test_a_faint_person_is_noticed_and_so_is_a_creeping_one():
    stillness = Stillness()
    assert not stillness.holds(0, picture(0))
    assert not stillness.holds(0.1, picture(1, left=40))
    assert not all(stillness.holds(0.1 + step / 10, picture(step, left=40 + step)) for step in range(1, 8))


def test_a_tiny_picture_is_no_error():
    assert not Stillness().holds(0, np.zeros((2, 3, 3), np.uint8))
