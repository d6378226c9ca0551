"""Builds a gallery from a store in one pass over the outlines. Only the latest tracklets are read in full."""

import gc
import heapq
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager
from operator import itemgetter

from reid_plugin.records import Outline, TrackKey
from reid_plugin.stores.contract import Store, resolve
from reid_plugin.tracking.gallery.gallery import WINDOW_SIZE, Gallery
from reid_plugin.tracking.gallery.history import HISTORY_SIZE
from reid_plugin.tracking.gallery.node import Node

type Interval = tuple[float, float, Node]
"""A tracklet's `start_s` and `end_s`, and the node that holds it."""


@contextmanager
def _disable_gc() -> Iterator[None]:
    """The garbage collector would traverse the growing graph repeatedly, though none of it is garbage."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_disable_gc()
def load_gallery(store: Store, revision: int, ignored_runs: Container[str]) -> Gallery:
    """Return a gallery of the tracklets that were last written at or before `revision`. None is reassignable."""
    gallery = Gallery()
    aliases = store.aliases()
    outlines = (outline for outline in store.outlines(revision) if outline.key.run not in ignored_runs)
    prototypes: dict[int, Node] = defaultdict(Node)
    run_intervals: dict[tuple[str, str], list[Interval]] = defaultdict(list)
    window_keys: list[TrackKey] = []
    history_heap: list[tuple[float, TrackKey, int, Outline]] = []
    for outline in _iterate_compacted(outlines, window_keys):
        if not outline.identity:
            continue
        identity = resolve(outline.identity, aliases)
        prototype = prototypes[identity]
        prototype.add_outline(outline)
        if len(history_heap) < HISTORY_SIZE:
            heapq.heappush(history_heap, (outline.end_s, outline.key, identity, outline))
        elif outline.end_s > history_heap[0][0]:
            heapq.heapreplace(history_heap, (outline.end_s, outline.key, identity, outline))
        run_intervals[outline.key.camera, outline.key.run].append((outline.start_s, outline.end_s, prototype))
    for identity, prototype in prototypes.items():
        gallery.add_prototype(identity, prototype)
    for _, _, identity, outline in sorted(history_heap):
        gallery.history.add_outline(outline._replace(identity=identity))

    for tracklet in store.read(sorted(window_keys)):
        node = gallery.upsert(tracklet, is_reassignable=False)
        gallery.assign(node, tracklet.identity and resolve(tracklet.identity, aliases))
        run = tracklet.key.camera, tracklet.key.run
        if run in run_intervals:
            run_intervals[run].append((node.start_s, node.end_s, node))
    _add_cannot_links(run_intervals.values())
    for camera in gallery.list_window_cameras():
        gallery.compact(camera)
    gallery.sort_latest(len(gallery))
    return gallery


def _iterate_compacted(outlines: Iterable[Outline], window_keys: list[TrackKey]) -> Iterator[Outline]:
    """Yield the outlines that no window will hold. Once exhausted, it has added the others' keys to `window_keys`."""
    camera_heaps: dict[str, list[Outline]] = defaultdict(list)
    for outline in outlines:
        heap = camera_heaps[outline.key.camera]
        if not outline.ended:
            window_keys.append(outline.key)
        elif len(heap) < 2 * WINDOW_SIZE:
            heapq.heappush(heap, outline)
        else:
            yield heapq.heappushpop(heap, outline)
    window_keys.extend(outline.key for heap in camera_heaps.values() for outline in heap)


def _add_cannot_links(runs: Iterable[list[Interval]]) -> None:
    """Add a cannot-link between all nodes whose intervals overlap within one run."""
    for intervals in runs:
        open_intervals: list[Interval] = []
        for interval in sorted(intervals, key=itemgetter(0)):
            start_s, _, node = interval
            open_intervals = [other for other in open_intervals if other[1] >= start_s]
            for _, _, other_node in open_intervals:
                if other_node is not node:
                    node.add_cannot_link(other_node)
            open_intervals.append(interval)
