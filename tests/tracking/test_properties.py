"""Invariants after any history of visits, erasures, restarts and jumps of the clock, in both stores."""

from contextlib import closing

import redis
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from reid_plugin.stores.contract import resolve
from reid_plugin.stores.opening import open_store
from reid_plugin.topology import UNKNOWN, Overlap, Route, Topology
from reid_plugin.tracking.engine import Engine
from tests.stores.samples import everything, plain, tracklet, write
from tests.tracking.synthetic import SyntheticSite

SQUARE = [(0, 0, 0, 0), (900, 0, 900, 0), (900, 300, 900, 300), (0, 300, 0, 300)]
LEARNED = Topology(
    overlaps=(Overlap(cameras=("a", "b"), points=SQUARE, clock_offset_s=2),),
    apart=(("a", "c"),),
    routes=(Route(cameras=("a", "c"), travel_s=5),),
)

VISITS = st.tuples(
    st.sampled_from("abc"), st.lists(st.integers(0, 5), min_size=1, max_size=4), st.sampled_from([-1e4, -1, 1, 5, 1e6])
)
SCRIPTS = st.lists(st.one_of(VISITS, VISITS, st.just("restart"), st.integers(1, 6)), max_size=10)
FAST_SETTINGS = settings(deadline=None, derandomize=True, max_examples=30, suppress_health_check=list(HealthCheck))


def run_script(script, topology, store=None):
    """Return the site and the tracklets that were erased. A number in the script erases that identity."""
    site, erased = SyntheticSite(store, time_s=1e5), []
    site.engine.set_topology(topology)
    for number, step in enumerate(script):
        if isinstance(step, tuple):
            camera, people, gap_s = step
            site.run = f"run{number}" if gap_s < 0 else site.run  # A camera whose clock goes back opens a new run.
            site.observe(camera, *people, frame_count=3, gap_s=gap_s)
            continue
        site.engine.flush(site.time_s)
        if step == "restart":
            site.engine = Engine(site.store)
            site.engine.set_topology(topology)
        else:
            erased += site.store.read([span.key for span in site.store.spans(step)])
            site.store.erase(step, "test")
            site.engine.sync_from_store()
    site.engine.flush(site.time_s)
    return site, erased


def read_assignments(store):
    aliases = store.aliases()
    return {stored.key: resolve(stored.identity, aliases) for stored in everything(store) if stored.identity}


@FAST_SETTINGS
@given(SCRIPTS, st.sampled_from([UNKNOWN, LEARNED]))
def test_any_history_keeps_identities_unique_and_erased_tracklets_deleted(script, topology):
    site, erased = run_script(script, topology)
    announced = [event.identity for _, event in site.store.events(0, 10_000) if event.kind in ("new", "erased")]
    erased_identities = {event.identity for _, event in site.store.events(0, 10_000) if event.kind == "erased"}
    assert len(announced) == len(set(announced))

    for stored in erased:  # A camera does not know of the erasure, and sends them again.
        site.engine.update(site.time_s, [stored])
    site.engine.flush(site.time_s)
    people = read_assignments(site.store)
    assert not erased_identities & set(people.values())
    assert not {stored.key for stored in erased} & people.keys()
    frames = [
        (*stored.key[:2], stored.start_s, people[stored.key]) for stored in everything(site.store) if stored.identity
    ]
    assert len(frames) == len(set(frames))


@FAST_SETTINGS
@given(st.lists(VISITS, min_size=1, max_size=6))
def test_repeated_updates_add_no_points_or_identities(script):
    site, _ = run_script(script, UNKNOWN)
    before = everything(site.store)
    for stored in before:
        site.engine.update(site.time_s, [stored])
    after = everything(site.store)
    assert [(stored.key, stored.weight, len(stored.points)) for stored in after] == [
        (stored.key, stored.weight, len(stored.points)) for stored in before
    ]
    assert len(set(read_assignments(site.store).values())) <= len({stored.identity for stored in before})


@FAST_SETTINGS
@given(script=SCRIPTS)
def test_any_history_gives_equal_sqlite_and_redis_stores(script, redis_url):
    with redis.Redis.from_url(redis_url) as client:
        client.flushall()
    with closing(open_store(redis_url)) as in_redis:
        in_sqlite = run_script(script, LEARNED)[0].store
        run_script(script, LEARNED, in_redis)
        assert plain(everything(in_redis)) == plain(everything(in_sqlite))
        for method in ("head", "aliases", "identities", "recent", "event_range"):
            assert getattr(in_redis, method)() == getattr(in_sqlite, method)()


def test_engine_loads_store_with_one_identity_twice_in_a_frame():
    site = SyntheticSite()
    starts_s = [0, 0, *range(10, 1000, 10)]
    write(site.store, *(tracklet(number, start_s=at_s, identity=1, ended=True) for number, at_s in enumerate(starts_s)))
    assert Engine(site.store).list_cameras() == {"lobby"}
