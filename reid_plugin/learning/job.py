"""`learn`, from a store's tracklets to a bundle."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from reid_plugin.bundle import (
    FOOTAGE,
    PAIRS,
    WEIGHTS,
    Bundle,
    Data,
    StockManifest,
    read_bundle,
    write_manifest,
    write_pairs,
)
from reid_plugin.config import SiteConfig
from reid_plugin.learning.lesson import Lesson
from reid_plugin.learning.looks import learn_looks
from reid_plugin.learning.page import write_lesson
from reid_plugin.learning.tuning import Tuning
from reid_plugin.mining.survey import survey
from reid_plugin.mining.traces import latest_tracklets
from reid_plugin.pairing.job import PAGES, with_pairs
from reid_plugin.pairing.pages import INDEX, write_pages
from reid_plugin.pairing.summary import Outcome
from reid_plugin.records import Tracklet, folded_name
from reid_plugin.stores.contract import Store
from reid_plugin.stores.fingerprints import check_embedder
from reid_plugin.topology import UNKNOWN
from reid_plugin.vision.describer import comparison, fingerprint
from reid_plugin.vision.embedder import IRANET_BLOCKS, stock_of

MAX_TRACKLETS = 200_000
LICENCE = "The terms of the embedder apply."


def tracklets_in(store: Store, config: SiteConfig) -> list[Tracklet]:
    check_embedder(store, fingerprint(config))
    return latest_tracklets(store, MAX_TRACKLETS)


def learn(tracklets: Sequence[Tracklet], config: SiteConfig, tuning: Tuning | None = None) -> Lesson:
    """From tracklets in the order in which they began."""
    by = comparison(config)
    is_iranet = config.model is not None and isinstance(read_bundle(config.model), Bundle)
    found = survey(tracklets, by.metrics, by.topology)
    looks = learn_looks(tracklets, config, by, IRANET_BLOCKS if is_iranet else (), tuning)
    cameras = {folded_name(each.key.camera): each.key.camera for each in tracklets}
    topology = config.topology.over(found.gained.over(by.learned))
    return Lesson(tuple(cameras[name] for name in sorted(cameras)), len(tracklets), found, topology, looks)


def write_bundle(lesson: Lesson, config: SiteConfig, draft: Path) -> None:
    """The current bundle, with whatever has beaten a part of it in that part's place."""
    current = read_bundle(config.model) if config.model else None
    adopted = lesson.looks.adopted
    base = (adopted and adopted.embedder) or current
    manifest = base.manifest if base else StockManifest(embedder=stock_of(config.embedder), licence=LICENCE)
    for name in (WEIGHTS, PAIRS):
        if base and (base.folder / name).exists():
            shutil.copyfile(base.folder / name, draft / name)
    (draft / PAGES).mkdir()
    if adopted:
        data = Data(dataset=FOOTAGE, fold=0, people=adopted.fitted.people, pictures=adopted.fitted.tracklets)
        pairs = write_pairs(draft, adopted.fitted.metrics, "auto", data)
        manifest = with_pairs(manifest, pairs)
        model = manifest.embedder.weights if isinstance(manifest, StockManifest) else "IRANet"
        write_pages(Outcome(model, pairs, adopted.fitted.report), draft / PAGES / "pairs")
    topology = lesson.survey.gained.over(current.manifest.topology if current else UNKNOWN)
    write_manifest(draft, manifest.model_copy(update={"topology": topology}))
    write_lesson(lesson, draft / PAGES / INDEX)
    read_bundle(draft)
