"""Scores a tracks file against a truth file, all cameras together."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from reid_plugin.errors import UserError
from reid_plugin.evaluation import metrics
from reid_plugin.evaluation.boxes import Boxes, read_tracks, read_truth
from reid_plugin.evaluation.overlaps import find_overlaps
from reid_plugin.outputs.names import listed

# MOTChallenge's classes: person on a vehicle, static person, distractor, reflection. MOT20 adds unmotorised vehicles.
DISTRACTORS = (2, 7, 8, 12)
MOT20_DISTRACTORS = (*DISTRACTORS, 6)


@dataclass(frozen=True)
class TrackScores:
    """Floats are in percent and integers are counts. docs/evaluation.md defines each."""

    idf1: float
    idp: float
    idr: float
    hota: float
    deta: float
    assa: float
    ceiling: float
    mixed: float
    false_merges: int
    splits: int
    people: int
    identities: int
    warnings: tuple[str, ...]


def score_tracks(
    truth_path: Path | str, tracks_path: Path | str, column: str = "identity", *, mot20: bool = False
) -> TrackScores:
    """Score the identities in `column`. Either file is our CSV or MOTChallenge text; a bad one raises `UserError`."""
    truth, tracks = read_truth(Path(truth_path)), read_tracks(Path(tracks_path), column)
    tracks, warnings = _align_cameras(truth, tracks)
    tracks = _without_distractors(truth, tracks, MOT20_DISTRACTORS if mot20 else DISTRACTORS)
    truth = truth[truth.counted]

    pairs = find_overlaps(truth, tracks)
    close = pairs.close()
    matches = close.matched(close.iou)
    links = metrics.Links.of(truth, tracks, matches[tracks.counted[matches.track_rows]])
    hits = metrics.identity_hits(truth, tracks, close[tracks.counted[close.track_rows]])
    pairs = pairs[tracks.counted[pairs.track_rows]]
    hota, deta, assa = metrics.hota(truth, tracks, pairs)
    false_merges, splits = metrics.merges_and_splits(links)
    return TrackScores(
        idf1=200 * hits / (len(truth) + len(tracks)),
        idp=100 * hits / max(len(tracks), 1),
        idr=100 * hits / len(truth),
        hota=100 * hota,
        deta=100 * deta,
        assa=100 * assa,
        ceiling=200 * metrics.matchable(close) / (len(truth) + len(tracks)),
        mixed=100 * metrics.mixed(links),
        false_merges=false_merges,
        splits=splits,
        people=len(np.unique(truth.identities)),
        identities=len(np.unique(tracks.identities[tracks.counted])),
        warnings=warnings,
    )


def _align_cameras(truth: Boxes, tracks: Boxes) -> tuple[Boxes, tuple[str, ...]]:
    """The tracks with their cameras numbered as the truth's are, and a warning for those that only one file has."""
    if truth.camera_names is None or tracks.camera_names is None:
        for side in truth, tracks:
            if side.camera_names and len(side.camera_names) > 1:
                raise UserError(
                    f"MOTChallenge text holds one camera, but {side.path} has {_listed(side.camera_names)}. "
                    "Keep one camera's rows, or give both files as CSV."
                )
        return tracks, ()

    untracked = sorted(set(truth.camera_names) - set(tracks.camera_names))
    unlabelled = sorted(set(tracks.camera_names) - set(truth.camera_names))
    if untracked and unlabelled:
        raise UserError(
            f"The cameras differ: only {truth.path} has {_listed(untracked)}, and only {tracks.path} has "
            f"{_listed(unlabelled)}. Rename them in one file, or name each source as NAME=SOURCE when tracking."
        )
    warnings: tuple[str, ...] = ()
    if untracked:
        warnings = (f"{tracks.path} has no rows for {_listed(untracked)}, so everyone there counts as missed.",)
    if unlabelled:
        warnings = (f"{truth.path} has no rows for {_listed(unlabelled)}, so every box there counts as wrong.",)
    numbers = {name: number for number, name in enumerate([*truth.camera_names, *unlabelled])}
    cameras = np.array([numbers[name] for name in tracks.camera_names], np.int64)[tracks.cameras]
    return replace(tracks, camera_names=tuple(numbers), cameras=cameras), warnings


def _listed(cameras: Sequence[str]) -> str:
    return f"{'camera' if len(cameras) == 1 else 'cameras'} {listed(cameras)}"


def _without_distractors(truth: Boxes, tracks: Boxes, classes: tuple[int, ...]) -> Boxes:
    """MOTChallenge neither rewards nor punishes a box whose match, among all the true boxes, is a distractor."""
    distractors = np.isin(truth.classes, classes)
    if not distractors.any():
        return tracks
    close = find_overlaps(truth, tracks).close()
    matches = close.matched(close.iou)
    return tracks[np.delete(np.arange(len(tracks)), matches.track_rows[distractors[matches.truth_rows]])]
