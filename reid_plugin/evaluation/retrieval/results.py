"""What an evaluation found, as data, as JSON and as text."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from reid_plugin.datasets.dataset import Protocol
from reid_plugin.evaluation.false_matches import FalseMatches
from reid_plugin.evaluation.open_set import OpenSetScores
from reid_plugin.evaluation.ranking import Ranking, Scores, Similarity, cmc, scores_of
from reid_plugin.evaluation.retrieval.attention import Attention
from reid_plugin.evaluation.retrieval.described import Described
from reid_plugin.evaluation.retrieval.learned import Fit
from reid_plugin.evaluation.retrieval.settings import Metric
from reid_plugin.metric.descriptions import Compared
from reid_plugin.records import Floats

ASKED_PERCENT = 1
CMC_RANKS = 20
COMPARED_WORDS = {"both": "body and head", "body": "body only", "head": "head only"}


@dataclass(frozen=True, eq=False)
class Ranked:
    """One protocol. `rankings` has the trials of all scored folds, and `protocol` is the first fold's."""

    protocol: Protocol
    rankings: list[Ranking]
    ablations: dict[Compared, Scores]
    """By each way of comparing, if the model describes heads."""
    cosine: Scores | None
    """Of the same descriptions, if `rankings` are by pair metrics."""

    @property
    def scores(self) -> Scores:
        return scores_of(self.rankings)

    @property
    def cmc(self) -> Floats:
        return cmc(self.rankings, CMC_RANKS)


@dataclass(frozen=True, eq=False)
class Results:
    described: Described
    metric: Metric
    similarity: Similarity
    """The first fold's."""
    protocols: tuple[Ranked, ...]
    fits: tuple[Fit, ...]
    false_matches: tuple[FalseMatches, ...]
    """Among the test people, where pair metrics are asked for `ASKED_PERCENT`."""
    open_set: OpenSetScores | None
    notes: tuple[str, ...]
    attention: Attention | None = None

    @property
    def setting(self) -> str:
        of = self.described
        folds = f", mean of {len(of.folds)} folds" if len(of.folds) > 1 else ""
        compared = f", {COMPARED_WORDS[of.compared]}" if of.with_head is not None else ""
        mirrored = "mirrored" if of.mirrored else "not mirrored"
        metric = "the bundle's pair metrics" if self.metric == "bundle" else f"metric {self.metric}"
        return f"{len(of.tested):,} pictures{folds}{compared}, {mirrored}, {metric}, {of.embedder.runtime}"

    def table(self) -> list[tuple[str, bool, Scores]]:
        """Each row's label, whether it is an ablation of the protocol above it, and its scores."""
        rows, compared = [], self.described.compared
        for each in self.protocols:
            rows.append((each.protocol.name, False, each.scores))
            rows += [(COMPARED_WORDS[way], True, of) for way, of in each.ablations.items() if way != compared]
            rows += [("by cosine", True, each.cosine)] if each.cosine else []
        return rows

    def on_metric(self) -> list[str]:
        """Sentences on pair metrics."""
        sentences = [_on_steps(self.fits)] if self.metric == "auto" else []
        return sentences + ([_on_false_matches(self.false_matches)] if self.false_matches else [])


def as_json(results: Results) -> dict[str, Any]:
    described, open_set = results.described, results.open_set
    protocols = {
        each.protocol.name: {
            **asdict(each.scores),
            "cmc": each.cmc.tolist(),
            **{way: asdict(scores) for way, scores in each.ablations.items()},
            "cosine": asdict(each.cosine or each.scores),
        }
        for each in results.protocols
    }
    fields = {
        **asdict(results.protocols[0].scores),
        "cosine": protocols[results.protocols[0].protocol.name]["cosine"],
        "protocols": protocols,
        "f1": open_set and open_set.final.f1,
        "open_set": open_set and asdict(open_set),
        "false_matches": [{**asdict(each), "percent": each.percent} for each in results.false_matches],
        "fits": [
            {"fold": fit.fold, "steps": list(map(asdict, fit.report.steps)), "own_pairs": fit.metrics.own_pairs}
            for fit in results.fits
        ],
        "dataset": described.dataset.name,
        "folds": described.folds,
        "model": described.model,
        "metric": results.metric,
        "runtime": described.embedder.runtime,
        "compare": described.compared,
        "mirror": described.mirrored,
        "pictures": len(described.tested),
        "with_head": described.with_head,
        "head_share": results.attention and asdict(results.attention.shares),
        "notes": results.notes,
    }
    return {name: _rounded(value) for name, value in fields.items()}


def as_text(results: Results) -> str:
    described = results.described
    rows = [("  " * is_ablation + label, scores) for label, is_ablation, scores in results.table()]
    width = max(len(label) for label, _ in rows)
    lines = [f"{described.model} on {described.dataset.name}: {results.setting}"]
    lines += [f"{'':{width}}   Rank-1   Rank-5  Rank-10      mAP  Queries"]
    lines += [
        f"{label:{width}}{of.rank1:9.1f}{of.rank5:9.1f}{of.rank10:9.1f}{of.map:9.1f}{of.queries:9,}"
        for label, of in rows
    ]
    lines += results.on_metric()
    if described.with_head is not None:
        lines.append(f"A head was found in {described.with_head:.1f}% of the pictures.")
    if results.attention:
        shares = results.attention.shares
        lines.append(
            f"In {shares.pictures} of those it has {shares.attention:.1f}% of the attention and {shares.area:.1f}% of "
            f"the area. One fixed map would give it {shares.fixed:.1f}%."
        )
    if scores := results.open_set:
        summed = f", summed over {len(described.folds)} folds" if len(described.folds) > 1 else ""
        lines += ["", f"Open set: {scores.tracklets:,} tracklets of {scores.people:,} people{summed}"]
        lines += ["Answers       F1  Precision   Recall  Identities  Pending"]
        lines += [
            f"{label:7}{of.f1:9.1f}{of.precision:11.1f}{of.recall:9.1f}{of.identities:12,}{of.pending:9,}"
            for label, of in (("final", scores.final), ("live", scores.live))
        ]
    return "\n".join(lines)


def _on_steps(fits: Sequence[Fit]) -> str:
    kept = Counter(step.name for fit in fits for step in fit.report.steps if step.setting is not None)
    names = [name if count == len(fits) else f"{name} ({count} of {len(fits)} folds)" for name, count in kept.items()]
    left_out = dict.fromkeys(step.name for fit in fits for step in fit.report.steps if step.name not in kept)
    return f"Steps kept: {', '.join(names) or 'none'}. Left out: {', '.join(left_out) or 'none'}."


def _on_false_matches(pairs: Sequence[FalseMatches]) -> str:
    def words(pair: FalseMatches) -> str:
        return f"{pair.percent:.2f}%" + (" between {!r} and {!r}".format(*pair.cameras) if pair.cameras else "")

    lowest, *others = map(words, sorted(pairs, key=lambda pair: pair.percent))
    found = f"from {lowest} to {others[-1]}, over {len(pairs):,} pairs" if others else lowest
    return f"False matches when {ASKED_PERCENT}% is asked: {found}."


def _rounded(value: object) -> object:
    if isinstance(value, dict):
        return {name: _rounded(each) for name, each in value.items()}
    if isinstance(value, list):
        return list(map(_rounded, value))
    return round(value, 2) if isinstance(value, float) else value
