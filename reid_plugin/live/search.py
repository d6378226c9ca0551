"""The steps from a photo to ranked identities, for any host that has networks and an engine."""

import difflib
from collections.abc import Callable, Iterable, Sequence

from reid_plugin.camera.sampler import cut
from reid_plugin.camera.snapshot import Detect, is_blank_image, people_in
from reid_plugin.metric.pairs import PairMetrics
from reid_plugin.outputs.names import listed
from reid_plugin.records import Floats, Image, folded_name
from reid_plugin.site import ConflictError, Found, Hit, Query
from reid_plugin.tracking.engine import Engine


def look_for(
    image_bgr: Image,
    query: Query,
    detect: Detect,
    describe: Callable[[list[Image]], Sequence[Floats] | Floats],
    rank: Callable[[Floats, Query], list[Hit]],
) -> Found:
    if is_blank_image(image_bgr):
        return Found([], [], is_blank=True)
    boxes_xyxy = people_in(image_bgr, detect, query.is_crop)
    hits = rank(describe([cut(image_bgr, boxes_xyxy[0])])[0], query) if len(boxes_xyxy) else []
    return Found(hits, boxes_xyxy.tolist())


def rank_in(
    engine: Engine, metrics: PairMetrics | None, configured: Iterable[str], vector: Floats, query: Query
) -> list[Hit]:
    """Raises `ConflictError` for a camera that is neither configured nor known to the engine or its metrics."""
    camera = ""
    if query.camera or query.wanted.cameras:
        names = [*(metrics.cameras if metrics else ()), *configured, *sorted(engine.list_cameras())]
        known = {folded_name(name): name for name in names}
        for name in query.wanted.cameras:
            _spelled(name, known)
        camera = query.camera and _spelled(query.camera, known)
    return [Hit(*hit) for hit in engine.search(vector, query.limit, camera, query.wanted)]


def _spelled(camera: str, known: dict[str, str]) -> str:
    if (name := folded_name(camera)) in known:
        return known[name]
    guess = "".join(f" Did you mean {known[close]!r}?" for close in difflib.get_close_matches(name, known, 1))
    fix = f"Name one of {listed(known.values())}, or leave it out" if known else "No camera has, so leave it out"
    raise ConflictError(f"No camera named {camera!r} has seen anybody.{guess} {fix}.")
