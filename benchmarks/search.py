"""How often a search by photo is right.

usage: python -m benchmarks.search scene SCENE OTHER_SCENE
       python -m benchmarks.search market1501 ROOT

scene       `track` fills a store from one camera or all, and `ReID.search` gets the true boxes of the other cameras,
            once a second. OTHER_SCENE's people are the strangers.
market1501  The engine is given the gallery's tracklets of every other test person, and then each query picture.
"""

import csv
import shutil
import sys
import tempfile
from collections import Counter, defaultdict
from contextlib import closing
from pathlib import Path

import numpy as np

from benchmarks.runs import track, videos
from reid_plugin import ReID
from reid_plugin.api.images import MIN_PHOTO_SIDE_PX
from reid_plugin.boxes import area, intersection, iou
from reid_plugin.camera.sampler import cut
from reid_plugin.cli.console import progress_bars
from reid_plugin.datasets.loading import load_dataset
from reid_plugin.datasets.tracklets import tracklets_in_order
from reid_plugin.evaluation.open_set import arriving
from reid_plugin.evaluation.retrieval.described import describe
from reid_plugin.evaluation.retrieval.settings import Settings
from reid_plugin.stores.opening import open_store
from reid_plugin.stores.sqlite import SqliteStore
from reid_plugin.tracking.engine import Engine
from reid_plugin.verdict import MIN_MATCH_CONFIDENCE
from reid_plugin.video import open_footage

MAX_COVERED = 0.5
EDGES = (0.2, 0.4, 0.6, 0.8)


def by_frame(table: Path, camera: str) -> dict[int, tuple[list[str], np.ndarray]]:
    """Each frame's identities and boxes."""
    rows = defaultdict(list)
    with table.open(newline="") as file:
        for row in csv.DictReader(file):
            if row["camera"] == camera:
                rows[int(row["frame"])].append((row["identity"], [row[name] for name in ("x1", "y1", "x2", "y2")]))
    return {frame: ([who for who, _ in each], np.float32([box for _, box in each])) for frame, each in rows.items()}


def main_people(scene: Path, tracks: Path, camera: str) -> dict[int, str]:
    """The true person whom each identity mostly shows."""
    truth, counts = by_frame(scene / "truth.csv", camera), defaultdict(Counter)
    for frame, (identities, boxes) in by_frame(tracks, camera).items():
        if frame in truth:
            for row, column in np.argwhere(iou(boxes, truth[frame][1]) >= 0.5):
                counts[identities[row]][truth[frame][0][column]] += 1
    return {int(identity): people.most_common(1)[0][0] for identity, people in counts.items() if identity}


def covered(boxes: np.ndarray) -> np.ndarray:
    """The largest share of each box that lies in one whose feet are nearer."""
    return (intersection(boxes, boxes) * (boxes[:, 3] > boxes[:, None, 3])).max(axis=1) / area(boxes)


def list_queries(scene: Path, video: Path) -> list[tuple[str, np.ndarray]]:
    """Return (person, crop) for the true boxes of one frame a second that are less than half covered."""
    truth, footage, queries = by_frame(scene / "truth.csv", video.stem), open_footage(video), []
    for frame in footage.frames():
        if frame.index % round(footage.fps) == 0 and frame.index in truth:
            (people, boxes), image = truth[frame.index], frame.to_bgr()
            for person, box, share in zip(people, boxes, covered(boxes), strict=True):
                crop_bgr = cut(image, box.clip(0)).copy()
                if share < MAX_COVERED and min(crop_bgr.shape[:2]) >= MIN_PHOTO_SIDE_PX:
                    queries.append((person, crop_bgr))
    return queries


def search_store(store_path: Path, queries: list[tuple[str, np.ndarray]]) -> list[tuple[int, str]]:
    """Return each query's first identity and verdict."""
    with ReID(store=store_path) as reid:
        results = [reid.search(crop_bgr, crop=True) for _, crop_bgr in queries]
    return [(found.matches[0].identity, found.verdict) for found in results]


def search_without_person(store_path: Path, people: dict[int, str], queries: list[tuple[str, np.ndarray]]) -> list[str]:
    """Return each query's verdict from a copy of the store in which its person is erased."""
    verdicts = []
    for person in sorted({person for person, _ in queries}):
        copy = Path(shutil.copyfile(store_path, store_path.with_name(f"without-{person}.sqlite")))
        with closing(open_store(str(copy))) as store:
            for identity in (identity for identity in people if people[identity] == person):
                store.erase(identity, "benchmark")
        verdicts += [verdict for _, verdict in search_store(copy, [query for query in queries if query[0] == person])]
    return verdicts


def search_scene(scene: Path, other_scene: Path, scratch: Path) -> None:
    queries_by_video = {video: list_queries(scene, video) for video in videos(scene)}
    strangers = list_queries(other_scene, videos(other_scene)[0])
    for stored in [*([video] for video in videos(scene)), videos(scene)]:
        run = track(scratch, *stored)
        store_path, people = run.out / "store.sqlite", {}
        for video in stored:
            people |= main_people(scene, run.out / "tracks.csv", video.stem)
        queried = [video for video in videos(scene) if video not in stored] or stored
        queries = [query for video in queried for query in queries_by_video[video]]
        identities, verdicts = zip(*search_store(store_path, queries), strict=True)
        is_right = np.equal([people.get(identity, "") for identity in identities], [person for person, _ in queries])
        is_match = np.equal(verdicts, "match")
        stranger_verdicts = [verdict for _, verdict in search_store(store_path, strangers)]
        erased_verdicts = search_without_person(store_path, people, queries)
        print(
            f"Store from {' and '.join(video.stem for video in stored)}: of {len(queries)} crops, "
            f"{is_right.mean():.1%} right first, {(is_match & is_right).mean():.1%} right matches and "
            f"{(is_match & ~is_right).mean():.1%} wrong ones. Matches for {len(strangers)} crops of strangers: "
            f"{np.equal(stranger_verdicts, 'match').mean():.1%}; for the same crops with their person erased: "
            f"{np.equal(erased_verdicts, 'match').mean():.1%}"
        )


def search_half(dataset, descriptions) -> str:
    pictures, trial = dataset.pictures, dataset.folds[0].protocols[0].trials[0]
    present = np.unique(pictures.identities[trial.query])[::2]
    groups = tracklets_in_order(pictures, trial.gallery[np.isin(pictures.identities[trial.gallery], present)])
    outcomes, people = [], {}
    with closing(SqliteStore()) as store:
        engine = Engine(store)
        for group, tracklet in zip(groups, arriving(pictures, groups, descriptions), strict=True):
            people[tracklet.key] = pictures.identities[group[0]]
            engine.update(tracklet.end_s, [tracklet])
        for row in trial.query:
            camera, person = pictures.camera_names[pictures.cameras[row]], pictures.identities[row]
            ((identity, confidence),) = engine.search(descriptions[[row]].packed()[0], 1, camera)
            shown = Counter(people[span.key] for span in store.spans(identity)).most_common(1)[0][0]
            outcomes.append((person in present, shown == person, confidence))
    is_present, is_right, confidences = map(np.array, zip(*outcomes, strict=True), strict=True)
    is_hit = confidences >= MIN_MATCH_CONFIDENCE
    return (
        f"{(~is_present).sum()} pictures of absent people: {is_hit[~is_present].mean():.1%} wrong hits. "
        f"{is_present.sum()} of present ones: {(is_hit & is_right)[is_present].mean():.1%} right hits, "
        f"{(is_hit & ~is_right)[is_present].mean():.1%} wrong, and {is_right[is_present].mean():.1%} right first\n"
        + reliability(confidences, is_right)
    )


def reliability(confidences: np.ndarray, is_right: np.ndarray) -> str:
    bins = np.digitize(confidences, EDGES)
    rows = (bins == number for number in np.unique(bins))
    return "\n".join(
        f"  {each.sum():5} at a confidence of {confidences[each].mean():.2f}: {is_right[each].mean():.2f} right"
        for each in rows
    )


def search_market(root: Path) -> None:
    with progress_bars(unit="") as progress:
        described = describe(load_dataset("market1501", root), Settings(None, "cosine", open_set=True), progress)
    print(search_half(described.dataset, described.centred))


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["scene", scene, other_scene]:
            with tempfile.TemporaryDirectory() as temporary:
                search_scene(Path(scene), Path(other_scene), Path(temporary))
        case ["market1501", root]:
            search_market(Path(root))
        case _:
            sys.exit(__doc__)
