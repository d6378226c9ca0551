"""Scores a model during its training. The scores only inform: the bundle is always the last epoch's."""

import numpy as np
import torch
from torch import distributed

from reid_plugin.evaluation.ranking import score_protocol
from reid_plugin.metric.descriptions import Descriptions, similarities
from reid_plugin.records import Floats, Ints
from reid_plugin.training.learner import Learner
from reid_plugin.training.loader import Batch, Loader
from reid_plugin.training.optimisation import Optimiser
from reid_plugin.training.plan import Plan

PICTURES_AT_ONCE = {"cpu": 16, "cuda": 256}


def validate(plan: Plan, loader: Loader, learner: Learner, optimiser: Optimiser) -> dict[str, float]:
    """Every worker must call it, and describes a share of the pictures, unmirrored. The first gets the scores."""
    rows, rank, workers = plan.fold.tested, distributed.get_rank(), distributed.get_world_size()
    batches = np.array_split(rows, max(len(rows) // PICTURES_AT_ONCE[optimiser.device.type], workers))
    learner.eval()
    with torch.no_grad(), optimiser.autocast():
        ours = [batches[number] for number in np.array_split(np.arange(len(batches)), workers)[rank]]
        described = [_describe(learner, batch.to(optimiser.device)) for batch in loader(filter(len, ours))]
    shares: list[list[Floats]] = [[] for _ in range(workers)]
    distributed.gather_object(described, shares if rank == 0 else None)
    if rank:
        return {}
    found = Descriptions(*np.concatenate([vectors for share in shares for vectors in share], axis=1))

    def similarity(query: Ints, gallery: Ints) -> Floats:
        asked, searched, model = found[rows.searchsorted(query)], found[rows.searchsorted(gallery)], plan.config.model
        return similarities(asked, searched, model.compare, model.head_weight)

    figures: dict[str, float] = {}
    for protocol in plan.fold.protocols:
        scores = score_protocol(protocol, plan.dataset.pictures.identities, similarity)
        figures |= {f"rank1/{protocol.name}": scores.rank1, f"map/{protocol.name}": scores.map}
    return figures


def _describe(learner: Learner, batch: Batch) -> Floats:
    """The bodies' vectors, stacked on the heads' if the model has those."""
    vectors = [learner.model.embed_bodies(learner.pictures(batch.bodies)).joined()]
    if learner.model.head is not None:
        vectors.append(torch.zeros_like(vectors[0]))
        if len(batch.heads):
            vectors[1][batch.headed] = learner.model.embed_heads(learner.pictures(batch.heads)).joined()
    return torch.stack(vectors).cpu().numpy()
