"""A whole fit, from its plan to a bundle."""

import logging
import shutil
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from reid_plugin.bundle import WEIGHTS, Manifest, Pairs, Stock, StockManifest, read_bundle, write_manifest, write_pairs
from reid_plugin.cluster.progress import Meter
from reid_plugin.metric.fitting import Spread, fit_metrics
from reid_plugin.metric.pairs import PairMetrics
from reid_plugin.metric.reports import Report
from reid_plugin.outputs.folder import drafting, writing_to
from reid_plugin.pairing.features import described
from reid_plugin.pairing.pages import write_pages
from reid_plugin.pairing.plan import Plan
from reid_plugin.pairing.summary import Outcome

log = logging.getLogger(__name__)

PAGES = "report"
LICENCE = "The terms of the embedder and of the data in pairs.fitted_on apply to the pair metrics."


@dataclass(frozen=True)
class Hands:
    """Who does the work."""

    pictures: Spread | None = None
    """By default, this process's threads."""
    pairs: Spread = map


def fit_pairs(plan: Plan, out: Path, hands: AbstractContextManager[Hands], meter: Meter) -> Outcome:
    """Writes the bundle `out`, whole or not at all. That it can is known before `hands` is entered."""
    with drafting(out) as draft:
        if plan.bundle:
            with writing_to(out):
                shutil.copyfile(plan.bundle.weights, draft / WEIGHTS)
        with hands as spreads:
            samples = described(plan, spreads.pictures, meter)
            metrics, report = fit_metrics(samples, plan.settings.method, spreads.pairs, _tell)
        with writing_to(out):
            outcome = _write_bundle(plan, metrics, report, draft)
            read_bundle(draft)
    return outcome


def with_pairs(manifest: Manifest | StockManifest, pairs: Pairs) -> Manifest | StockManifest:
    inherited = manifest.licence.removesuffix(LICENCE) if isinstance(manifest, Manifest) else ""
    return manifest.model_copy(update={"pairs": pairs, "licence": f"{inherited.strip()} {LICENCE}".strip()})


def _tell(step: str) -> None:
    log.info("%s", step)


def _write_bundle(plan: Plan, metrics: PairMetrics, report: Report, draft: Path) -> Outcome:
    pairs = write_pairs(draft, metrics, plan.settings.method, plan.data)
    manifest = StockManifest(embedder=plan.model, licence="") if isinstance(plan.model, Stock) else plan.model.manifest
    if plan.settings.model:
        manifest = manifest.model_copy(update={"topology": read_bundle(plan.settings.model).manifest.topology})
    write_manifest(draft, with_pairs(manifest, pairs))
    outcome = Outcome(plan.model_name, pairs, report)
    write_pages(outcome, draft / PAGES)
    return outcome
