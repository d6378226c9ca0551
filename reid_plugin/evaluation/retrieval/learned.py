"""The pair metrics that each fold is scored with: a bundle's, or fitted on that fold's training people."""

import time
from dataclasses import dataclass

import numpy as np
from rich.markup import escape
from rich.progress import Progress

from reid_plugin.evaluation.ranking import Similarity
from reid_plugin.evaluation.retrieval.described import Described
from reid_plugin.evaluation.retrieval.unseen import OWN_DATA, are_familiar, samples_of
from reid_plugin.metric.descriptions import Compared, similarities
from reid_plugin.metric.fitting import Method, fit_metrics
from reid_plugin.metric.pairs import PairMetrics
from reid_plugin.metric.reports import Report
from reid_plugin.metric.space import OTHER_CAMERA
from reid_plugin.outputs.names import listed


@dataclass(frozen=True, eq=False)
class Fit:
    fold: int
    metrics: PairMetrics
    report: Report
    seconds: float


def fit_folds(described: Described, method: Method, progress: Progress) -> tuple[Fit, ...]:
    dataset, origin = described.dataset, described.iranet.manifest.origin if described.iranet else None
    title = f"Fitting {method} to each fold"
    task, fits = progress.add_task(title, total=len(described.folds)), []
    for number in described.folds:
        fold = dataset.folds[number]
        samples = samples_of(
            dataset,
            fold.train,
            described.centred,
            blocks=described.embedder.blocks,
            head_weight=described.head_weight,
            familiar=are_familiar(dataset, fold, origin, described.weights),
        )
        start_s = time.perf_counter()
        fitted = fit_metrics(samples, method, on_step=lambda step: progress.update(task, description=escape(step)))
        fits.append(Fit(number, *fitted, time.perf_counter() - start_s))
        progress.update(task, advance=1, description=title)
    return tuple(fits)


def similarity_of(described: Described, metrics: PairMetrics | None, compared: Compared) -> Similarity:
    """Without metrics, the cosine of the networks' own vectors, as the papers score them."""
    if metrics is None:
        plain = described.plain
        return lambda query, gallery: similarities(plain[query], plain[gallery], compared, described.head_weight)
    pictures, centred = described.dataset.pictures, described.centred
    cameras = np.full(len(pictures.paths), OTHER_CAMERA)
    if pictures.cameras is not None:
        cameras = np.array(list(map(metrics.place, pictures.camera_names)))[pictures.cameras]
    return lambda query, gallery: metrics.similarities(
        centred[query], cameras[query], centred[gallery], cameras[gallery], compared
    )


def notes_on_cameras(described: Described, metrics: PairMetrics, fitted_on: str) -> tuple[str, ...]:
    """Tells of test cameras that the metrics do not know, or know only by a name in the data set `fitted_on`."""
    dataset, pictures = described.dataset, described.dataset.pictures
    if not metrics.cameras:
        return ()
    used = () if pictures.cameras is None else np.unique(pictures.cameras[described.tested])
    names = [pictures.camera_names[camera] for camera in used]
    unknown = [name for name in names if not metrics.knows(name)]
    if len(unknown) == len(names):
        return (
            f"The pair metrics are for the cameras {listed(metrics.cameras)}, and the test pictures have "
            f"{listed(names) or 'no cameras'}. None match, so all get the metric for the site as a whole. "
            "If they are the same cameras, give them the same names.",
        )
    notes = []
    if unknown:
        notes.append(
            f"The pair metrics are for the cameras {listed(metrics.cameras)}, and not for {listed(unknown)}. "
            "Pictures from the latter get the metric for the site as a whole."
        )
    if fitted_on != dataset.name and not {fitted_on, dataset.name} <= set(OWN_DATA):
        notes.append(
            f"The pair metrics were fitted on {fitted_on}, whose cameras are taken for those of the same name."
        )
    return tuple(notes)
