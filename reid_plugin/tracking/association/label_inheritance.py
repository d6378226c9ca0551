"""Passes operators' labels on to later tracklets, or a correction would expire while its people still visit."""

from dataclasses import dataclass

import numpy as np

from reid_plugin.records import Pin
from reid_plugin.tracking.association.appearance import AppearanceAffinity
from reid_plugin.tracking.association.site_model import SiteModel
from reid_plugin.tracking.gallery.node import Cluster, Node, group_by_label


@dataclass(frozen=True)
class InheritanceParams:
    """Set by reasoning, not tuned: there is no labeled data with corrections."""

    min_weight: float = 4.0
    """In clear crops. The engine cannot move a labeled tracklet, so it must have been seen well."""
    min_interval_s: float = 600.0
    """One label per visit is enough. The visit's other tracklets stay reassignable."""


INHERITANCE_PARAMS = InheritanceParams()


def inherit_label(node: Node, members: Cluster, model: SiteModel) -> Pin | None:
    """Return the label for a tracklet that has just ended: that of the most similar label group of its identity."""
    assert node.tracklet
    groups = group_by_label(members)
    if node.tracklet.weight < INHERITANCE_PARAMS.min_weight or not groups:
        return None
    llrs = AppearanceAffinity([[node], *groups.values()], model).compute_llrs(np.arange(1))[0, 1:]
    label = list(groups)[llrs.argmax()]
    is_due = node.start_s - max(group.end_s for group in groups[label]) > INHERITANCE_PARAMS.min_interval_s
    return Pin(label, is_inherited=True) if is_due and llrs.max() > 0 else None
