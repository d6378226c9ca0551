"""The engine on embeddings with heads, which may be hidden."""

import numpy as np
import pytest

from reid_plugin.metric.descriptions import Descriptions, unpacked
from reid_plugin.metric.vectors import unit
from tests.tracking.synthetic import SyntheticSite, make_direction


class HeadSite(SyntheticSite):
    """A person is a body's name and a head's, which is None while it is hidden."""

    def embed_crop(self, camera, person, *noise_seed):
        body, head = person
        head_bias = 0.5 * make_direction("heads") + 0.3 * make_direction("heads", camera)
        head_embedding = unit(head_bias + make_direction("head", head) + 0.7 * make_direction("head", *noise_seed)) * (
            head is not None
        )
        return Descriptions(super().embed_crop(camera, body, *noise_seed)[None], head_embedding[None]).packed()[0]


def add_heads(names):
    return [(name, name) for name in names]


def hide_heads(names):
    return [(name, None) for name in names]


def test_unpacked_mean_has_own_mean_and_weight_for_each_part():
    rows = Descriptions(np.float32([[1, 0], [0, 1]]), np.float32([[0.6, 0.8], [0, 0]])).packed()
    parts = unpacked(np.average(rows, axis=0, weights=[1, 3]), 4)
    assert [(*mean, weight) for mean, weight in parts.values()] == [(0.25, 0.75, 4), pytest.approx((0.6, 0.8, 1))]
    assert unpacked(rows[1], 1).keys() == unpacked(rows[1, :2], 1).keys() == {"body"}


@pytest.mark.parametrize(
    ("first", "second"), [(add_heads, hide_heads), (hide_heads, add_heads), (add_heads, add_heads)]
)
def test_update_matches_people_with_or_without_heads(first, second):
    site = HeadSite()
    keys = site.observe("lobby", *first("abc")) + site.observe("yard", *second("cda"))
    assert site.read_identities(keys) == [1, 2, 3, 3, 4, 1]


def test_unknown_person_without_head_gets_new_identity_in_gallery_with_heads():
    site = HeadSite()
    for first in range(0, 60, 5):
        site.observe("lobby", *add_heads(range(first, first + 5)), frame_count=4)
    keys = [site.observe("lobby", person)[0] for person in hide_heads(["a", "b", 7, "c", "a"])]
    assert site.read_identities(keys) == [61, 62, 8, 63, 61]


def test_search_without_head_equals_search_of_body_only_model():
    with_heads, body_only = HeadSite(), SyntheticSite()
    with_heads.observe("lobby", *add_heads("abc"), *hide_heads("de"))
    body_only.observe("lobby", *"abcde")
    ambiguous = unit(make_direction("a") + make_direction("d") + 2 * make_direction("z"))
    hits = with_heads.engine.search(Descriptions(ambiguous[None], 0 * ambiguous[None]).packed()[0], 5)
    assert dict(hits) == pytest.approx(dict(body_only.engine.search(ambiguous, 5)), rel=1e-3)


def test_heads_distinguish_people_with_equal_bodies():
    site = HeadSite()
    site.observe("lobby", ("uniform", "a"), ("uniform", "b"), *add_heads("cd"))
    keys = [site.observe("yard", ("uniform", head))[0] for head in "ba"]
    assert site.read_identities(keys) == [2, 1]


@pytest.mark.parametrize(("head_weight", "expected_identity"), [(0.1, 1), (0.9, 2)])
def test_head_weight_decides_between_body_match_and_head_match(head_weight, expected_identity):
    site = HeadSite(head_weight=head_weight)
    site.observe("lobby", *add_heads("abc"))
    assert site.read_identities(site.observe("yard", ("a", "b"))) == [expected_identity]


def test_intermittent_head_matches_after_compaction_and_restart():
    site = HeadSite()
    views = [("a", None), ("a", "a"), ("a", None)]
    keys = [site.observe("lobby", "a", frame_count=3, appearances=views[: 1 + visit % 3] * 3)[0] for visit in range(80)]
    assert set(site.read_identities(keys)) == {1}
    later = HeadSite(site.store, "next", site.time_s + 1000)
    assert later.read_identities(later.observe("yard", *add_heads("ba"))) == [2, 1]
