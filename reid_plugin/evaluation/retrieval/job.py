"""Scores a model on a data set, from pictures to results."""

from collections.abc import Mapping
from dataclasses import replace
from typing import get_args

from rich.progress import Progress

from reid_plugin.datasets.dataset import DataSet
from reid_plugin.evaluation.false_matches import FalseMatches, false_matches, pooled
from reid_plugin.evaluation.open_set import OpenSetScores, mean_scores, score_open_set
from reid_plugin.evaluation.ranking import Ranking, rank_protocol, scores_of
from reid_plugin.evaluation.retrieval.attention import Attention, measure_attention, sampled
from reid_plugin.evaluation.retrieval.described import Described, bar, describe
from reid_plugin.evaluation.retrieval.learned import Fit, fit_folds, notes_on_cameras, similarity_of
from reid_plugin.evaluation.retrieval.results import ASKED_PERCENT, Ranked, Results
from reid_plugin.evaluation.retrieval.settings import Metric, Settings
from reid_plugin.metric.descriptions import Compared
from reid_plugin.metric.pairs import PairMetrics

ByFold = Mapping[int, PairMetrics]
"""Empty for the cosine."""


def evaluate(dataset: DataSet, settings: Settings, progress: Progress) -> Results:
    described = describe(dataset, settings, progress)
    results = score(described, described.metric, progress, open_set=settings.open_set)
    return replace(results, attention=_attention(described, progress))


def score(described: Described, metric: Metric, progress: Progress, *, open_set: bool = False) -> Results:
    """Pictures that were described for `jirw` or `auto` can be scored by either, and by `cosine`."""
    fits: tuple[Fit, ...] = ()
    by_fold, fitted_on, bundle = {}, described.dataset.name, described.bundle
    if metric == "bundle":
        assert bundle
        held, pairs = bundle.metrics(), bundle.manifest.pairs
        assert held
        assert pairs
        by_fold, fitted_on = dict.fromkeys(described.folds, held), pairs.fitted_on.dataset
    elif metric != "cosine":
        fits = fit_folds(described, metric, progress)
        by_fold = {fit.fold: fit.metrics for fit in fits}
    notes = [*described.notes, *(note for fit in fits for note in fit.report.notes)]
    notes += [note for metrics in by_fold.values() for note in notes_on_cameras(described, metrics, fitted_on)]
    return Results(
        described=described,
        metric=metric,
        similarity=similarity_of(described, by_fold.get(described.folds[0]), described.compared),
        protocols=_ranked(described, by_fold, progress),
        fits=fits,
        false_matches=_false_matches(described, by_fold, progress) if by_fold else (),
        open_set=_open_set(described, by_fold, progress) if open_set else None,
        notes=tuple(dict.fromkeys(notes)),
    )


def _ranked(described: Described, by_fold: ByFold, progress: Progress) -> tuple[Ranked, ...]:
    dataset, compared = described.dataset, described.compared
    protocols = dataset.folds[described.folds[0]].protocols
    ways: tuple[Compared, ...] = get_args(Compared) if described.embedder.heads else (compared,)
    advance = bar(progress, "Ranking", len(protocols) * len(described.folds) * (len(ways) + bool(by_fold)))

    def rank(place: int, metrics: ByFold, way: Compared) -> list[Ranking]:
        rankings = []
        for number in described.folds:
            protocol = dataset.folds[number].protocols[place]
            similarity = similarity_of(described, metrics.get(number), way)
            rankings += rank_protocol(protocol, dataset.pictures.identities, similarity)
            advance(1)
        return rankings

    ranked = []
    for place, protocol in enumerate(protocols):
        rankings = {way: rank(place, by_fold, way) for way in ways}
        ablations = {way: scores_of(each) for way, each in rankings.items()} if len(ways) > 1 else {}
        cosine = scores_of(rank(place, {}, compared)) if by_fold else None
        ranked.append(Ranked(protocol, rankings[compared], ablations, cosine))
    return tuple(ranked)


def _false_matches(described: Described, by_fold: ByFold, progress: Progress) -> tuple[FalseMatches, ...]:
    dataset, counts = described.dataset, list[FalseMatches]()
    for number, metrics in progress.track(by_fold.items(), description="Counting false matches"):
        rows = dataset.of_people(dataset.folds[number].tested)
        similarity = similarity_of(described, metrics, "both")  # Thresholds are measured on that.
        counts += false_matches(dataset.pictures, rows, similarity, metrics.threshold(ASKED_PERCENT / 100))
    return pooled(counts)


def _open_set(described: Described, by_fold: ByFold, progress: Progress) -> OpenSetScores:
    dataset, task = described.dataset, progress.add_task("Identifying tracklets", total=None)
    head_weight = described.head_weight if described.compared == "both" else 0
    scores: list[OpenSetScores] = []

    def show(done: int, total: int) -> None:
        earlier, folds_left = sum(each.tracklets for each in scores), len(described.folds) - len(scores)
        progress.update(task, completed=earlier + done, total=earlier + total * folds_left)

    for number in described.folds:
        rows = dataset.of_people(dataset.folds[number].tested)
        scores.append(score_open_set(dataset.pictures, rows, described.centred, head_weight, by_fold.get(number), show))
    return mean_scores(scores)


def _attention(described: Described, progress: Progress) -> Attention | None:
    iranet, sample = described.iranet, sampled(described.headed)
    if not (iranet and iranet.manifest.architecture.attention and len(sample)):
        return None
    advance = bar(progress, "Measuring attention", len(sample))
    return measure_attention(iranet, described.dataset.pictures.paths, described.head_boxes, sample, advance)
