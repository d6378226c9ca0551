"""Confidence, on synthetic embeddings."""

import pytest

from tests.tracking.synthetic import SyntheticSite


def test_confidence_is_high_for_clear_match_or_new_person_and_none_for_fragment():
    site = SyntheticSite()
    site.observe("lobby", "a", "b", "c")
    keys = site.observe("yard", "b", "d") + site.observe("yard", "z", frame_count=2, crop_weight=0.3)
    assert site.engine.compute_confidences(keys) == [pytest.approx(1, abs=0.1)] * 2 + [None]


def test_confidence_is_moderate_for_one_of_two_twins():
    site = SyntheticSite()
    site.observe("lobby", "a", "a", "b", "c")
    twin, other = site.engine.compute_confidences(site.observe("yard", "a", "b"))
    assert 0.3 < twin < 0.9 < other
