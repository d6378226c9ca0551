"""Learns from a data set's training split with its cross-camera labels hidden, and scores the bundle on its test split.

python -m benchmarks.unlabelled DATASET ROOT OUT [--fine-tune] [--wrong SHARE]

Each of the data set's tracklets becomes an identity of its own, at a time that tells nothing.
"""

import argparse
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np

from reid_plugin.cli import main as command
from reid_plugin.cli.console import task_meter
from reid_plugin.cluster.jobs import chosen_cluster
from reid_plugin.config import SiteConfig
from reid_plugin.datasets.dataset import DataSet
from reid_plugin.datasets.draws import shuffled_rows
from reid_plugin.datasets.loading import load_dataset
from reid_plugin.datasets.tracklets import tracklets_in_order
from reid_plugin.evaluation.open_set import BOX_XYXY, pair_scores
from reid_plugin.learning import metrics
from reid_plugin.learning.job import learn, write_bundle
from reid_plugin.learning.lesson import Lesson
from reid_plugin.learning.tuning import Tuning, checked_recipe, redescribed
from reid_plugin.mining.journeys import PERIOD_S
from reid_plugin.mining.links import mine_people
from reid_plugin.outputs.folder import drafting
from reid_plugin.records import POINT, Ints, TrackKey, Tracklet


def unlabelled(dataset: DataSet) -> list[Tracklet]:
    """One for each picture, numbered by its row, and still without a vector."""
    pictures, tracklets = dataset.pictures, []
    assert pictures.cameras is not None
    for identity, rows in enumerate(tracklets_in_order(pictures, dataset.of_people(dataset.folds[0].train)), 1):
        for place, row in enumerate(shuffled_rows(pictures, rows, 0).tolist()):
            key = TrackKey(pictures.camera_names[pictures.cameras[row]], "run", row)
            points = np.array([(place, 2 * PERIOD_S * identity + place, BOX_XYXY, 1)], POINT)
            tracklets.append(Tracklet(key, points, np.zeros(0), 1, pictures.paths[row].read_bytes(), True, identity))
    return tracklets


def spoiled(people: Ints, share: float) -> Ints:
    """That share of the linked traces change places."""
    random, linked = np.random.default_rng(0), np.flatnonzero(np.bincount(people)[people] > 1)
    wrong = random.choice(linked, round(share * len(linked)), replace=False)
    people[wrong] = people[np.roll(wrong, 1)]
    return people


def tell_precision(lesson: Lesson, dataset: DataSet) -> None:
    for name, candidate in lesson.trials():
        traces = candidate.traces
        firsts = np.unique(traces.numbers, return_index=True)[1].tolist()
        true = dataset.pictures.identities[[traces.tracklets[row].key.number for row in firsts]]
        scores = pair_scores(true.tolist(), candidate.people.tolist())
        print(f"{name}: the mined pairs have precision {scores.precision:.1f} and recall {scores.recall:.1f}")


def main(name: str, root: Path, out: Path, fine_tune: bool, wrong: float) -> None:
    dataset, config, began_s = load_dataset(name, root), SiteConfig(), time.monotonic()
    mining = patch.object(metrics, "mine_people", lambda *given: spoiled(mine_people(*given), wrong))
    with drafting(out) as draft, task_meter() as meter, mining:
        tracklets = redescribed(unlabelled(dataset), config, lambda *done: meter("Tracklets", *done))
        described_s = time.monotonic()
        tuning = Tuning(checked_recipe(None, config), chosen_cluster(None), draft.parent, meter) if fine_tune else None
        lesson = learn(tracklets, config, tuning)
        write_bundle(lesson, config, draft)
    print(lesson.as_text())
    print(f"Describing took {described_s - began_s:.0f} s, and learning {time.monotonic() - described_s:.0f} s.")
    tell_precision(lesson, dataset)
    command(["eval", "retrieval", "--dataset", name, "--root", str(root), "--model", str(out)])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("name")
    parser.add_argument("root", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--fine-tune", action="store_true")
    parser.add_argument("--wrong", type=float, default=0)
    main(**vars(parser.parse_args()))
