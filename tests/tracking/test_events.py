"""The kinds of events. `test_publication.py` tests when they are published."""

from tests.tracking.synthetic import SyntheticSite


def flush_events(site, after=0):
    site.engine.flush(site.time_s)
    return [event for _, event in site.store.events(after)]


def observe_correction(appearances):
    """Return the `split` and `merged` events of a tracklet whose every assignment is published at once."""
    site = SyntheticSite()
    site.observe("lobby", "a", "b", "c")
    update = site.engine.update

    def update_and_publish(time_s, tracklets):
        update(time_s, tracklets)
        site.engine.publish_events(time_s)

    site.engine.update = update_and_publish
    site.observe("yard", "b", frame_count=len(appearances), appearances=appearances)
    events = flush_events(site)
    return [(event.kind, event.identity, event.previous) for event in events if event.kind in ("split", "merged")]


def test_new_person_gets_one_new_event_and_one_entered_event_per_camera():
    site = SyntheticSite()
    (lobby,), (yard,) = site.observe("lobby", "a"), site.observe("yard", "a")
    assert [(event.kind, event.key) for event in flush_events(site)] == [
        ("new", lobby),
        ("identified", lobby),
        ("entered", lobby),
        ("identified", yard),
        ("entered", yard),
    ]


def test_entered_event_repeats_only_after_absence():
    site = SyntheticSite()
    site.observe("lobby", "a")
    cursor = len(flush_events(site))
    site.observe("lobby", "a", gap_s=10)
    site.observe("lobby", "a", gap_s=60)
    assert [event.kind for event in flush_events(site, cursor)] == ["identified", "identified", "entered"]


def test_reassignment_of_published_tracklet_gives_split_event():
    assert observe_correction(["a"] + ["b"] * 19) == [("split", 2, 1)]


def test_merge_of_announced_identity_gives_one_merged_event_and_no_split():
    assert observe_correction(["x"] * 3 + ["b"] * 37) == [("merged", 2, 4)]
