"""Measures fitted metrics on the people whom each fold held out, with bodies and heads together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from reid_plugin.metric.calibration import TAIL_QUANTILE, strangers_of
from reid_plugin.metric.descriptions import Part, similarities
from reid_plugin.metric.pairs import PairMetrics
from reid_plugin.metric.parts import MIN_PAIR_PEOPLE, Pair, PartFit
from reid_plugin.metric.reports import Accuracy, PairReport, Spreads
from reid_plugin.metric.samples import Samples
from reid_plugin.metric.sides import fit_jirw
from reid_plugin.metric.space import Space
from reid_plugin.metric.validation import Outcome
from reid_plugin.metric.views import FOLDS, Views
from reid_plugin.records import Floats

FoldSpaces = Mapping[Part, Sequence[Space]]

BINS = 60


@dataclass(frozen=True, eq=False)
class Judge:
    samples: Samples
    parts: Mapping[Part, PartFit]

    @property
    def site_spaces(self) -> FoldSpaces:
        return {part: [site.space for site in each.folds] for part, each in self.parts.items()}

    def report(self, pair: Pair | None, spaces: FoldSpaces) -> tuple[PairReport, Floats]:
        """For a pair or the whole site, with the scores of its strangers in those spaces."""
        samples, views = self.samples, self.parts["body"].views.of_cameras(pair)
        held = [views.sample_of_fold(fold) for fold in range(FOLDS)]
        described = [samples.descriptions[each.rows] for each in held]

        def scored(spaces: FoldSpaces) -> list[Floats]:
            folds = [{part: each[fold] for part, each in spaces.items()} for fold in range(FOLDS)]
            return [
                PairMetrics((), fold, samples.head_weight).similarities(x, each.cameras, x, each.cameras)
                for fold, x, each in zip(folds, described, held, strict=True)
            ]

        def accuracy(scores: Sequence[Floats]) -> Accuracy:
            folds = zip(scores, held, strict=True)
            return Outcome.total([Outcome.of(*fold, across=bool(pair)) for fold in folds]).accuracy

        cosines, fitted = [similarities(x, x, "both", samples.head_weight) for x in described], scored(spaces)
        report = PairReport(
            cameras=pair and (samples.camera_names[pair[0]], samples.camera_names[pair[1]]),
            people=views.matched_people(),
            pictures=len(views),
            own_share=0,
            cosine=accuracy(cosines),
            site=accuracy(scored(self.site_spaces) if pair else fitted),
            fitted=accuracy(fitted),
            cosine_spreads=_spreads(cosines, held),
            fitted_spreads=_spreads(fitted, held),
            trust=self._trust(pair),
        )
        return report, np.concatenate(list(map(strangers_of, fitted, held, strict=True)))

    def _trust(self, pair: Pair | None) -> dict[str, float]:
        """The lengths of the rows of one JIRW over the body's blocks and the head, as means for each."""
        samples, body = self.samples, self.parts["body"]
        if not samples.blocks:
            return {}
        views = body.views.of_cameras(pair)
        names, x = np.repeat(samples.blocks, body.axes.shape[1] // len(samples.blocks)), views.vectors @ body.axes
        head, heads = self.parts.get("head"), samples.descriptions.head
        if head and heads is not None and head.views.of_cameras(pair).matched_people() >= MIN_PAIR_PEOPLE:
            # The head gets as many coordinates as one block of the body.
            axes = head.axes[:, :: len(samples.blocks)]
            has_head = heads[views.rows].any(axis=1)
            views, x = views[has_head], np.hstack([x, heads[views.rows] @ axes])[has_head]
            names = np.append(names, ["head"] * axes.shape[1])
        weights = fit_jirw(views.as_vectors(x)).feature_weights_ ** 2
        means = {str(name): float(weights[names == name].mean()) for name in dict.fromkeys(names)}
        return {name: mean / sum(means.values()) for name, mean in means.items()}


def _spreads(scores: Sequence[Floats], held: Sequence[Views]) -> Spreads:
    strangers = np.concatenate(list(map(strangers_of, scores, held, strict=True)))
    same = np.concatenate(
        [
            fold[(views.people[:, None] == views.people) & (views.sights[:, None] < views.sights)]
            for fold, views in zip(scores, held, strict=True)
        ]
    )
    edges = np.histogram_bin_edges(np.concatenate([same, strangers]), BINS)
    threshold = float(np.quantile(strangers, TAIL_QUANTILE))
    shares = (np.histogram(each, edges)[0] / len(each) for each in (same, strangers))
    return Spreads(edges, next(shares), next(shares), threshold, 100 * float((same >= threshold).mean()))
