"""The nodes of the gallery's graph: recent tracklets, and the prototypes into which older ones are compacted."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from reid_plugin.metric.bias import CameraView
from reid_plugin.metric.descriptions import PARTS, Part, unpacked
from reid_plugin.metric.evidence import saturated
from reid_plugin.records import Outline, Tracklet
from reid_plugin.tracking.gallery.embedding_sum import EmbeddingSum


class MotionLink(NamedTuple):
    """A tracklet started shortly after another node had ended in the same camera."""

    successor: Node
    predecessor_end_s: float
    llr: float
    """Log-likelihood ratio of the boxes, for one person against two."""


@dataclass(eq=False, slots=True)
class Node:
    """A recent tracklet or, if `tracklet` is None, an identity's prototype: the sum of its older tracklets."""

    embeddings: dict[Part, EmbeddingSum] = field(default_factory=dict)
    """Always has the body, and has the head if any crop showed it."""
    start_s: float = math.inf
    end_s: float = -math.inf
    last_seen_s: dict[str, float] = field(default_factory=dict)
    """The latest event time in each of its cameras."""
    tracklet: Tracklet | None = None
    identity: int | None = None
    is_reassignable: bool = False
    """False for prototypes, and for tracklets that were already old when they were read from the store."""
    can_create_identity: bool = True
    """False if the detections may show an object, not a person."""
    cannot_link: dict[Node, None] = field(default_factory=dict, repr=False)
    """The nodes that one camera saw at the same time as this one, as an ordered set."""
    motion_links: dict[Node, MotionLink] = field(default_factory=dict, repr=False)
    """The nodes that ended just before this one or started just after it."""
    position_llrs: dict[Node, float] = field(default_factory=dict, repr=False)
    """The nodes that other cameras saw at the same time, each with the log-likelihood ratio of the positions."""
    label_groups: dict[int, Node] = field(default_factory=dict, repr=False)
    """The sums of its manually labeled tracklets, by the identity that each had when it was labeled."""
    confidence: float | None = None
    """Cached probability of `identity`. A new crop or another identity resets it."""

    @classmethod
    def from_outline(cls, outline: Outline) -> Node:
        """Return a node with one tracklet's embeddings and times, and no links."""
        node = cls()
        node.add_outline(outline)
        return node

    @classmethod
    def combine(cls, nodes: Sequence[Node]) -> Node:
        """Return a prototype that sums `nodes` and has no links."""
        prototype = cls(start_s=min(node.start_s for node in nodes), end_s=max(node.end_s for node in nodes))
        for part in PARTS:
            if sums := collect_embeddings(nodes, part):
                prototype.embeddings[part] = EmbeddingSum.combine(sums)
        # Sorting puts each camera's latest time last, so that is the one that the dictionary keeps.
        prototype.last_seen_s = dict(sorted(item for node in nodes for item in node.last_seen_s.items()))
        prototype.label_groups = {label: cls.combine(group) for label, group in group_by_label(nodes).items()}
        return prototype

    @property
    def weight(self) -> float:
        """The sum of its tracklets' saturated crop weights."""
        return self.embeddings["body"].weight

    @property
    def last_camera(self) -> str:
        return max(self.last_seen_s, key=self.last_seen_s.__getitem__)

    @property
    def is_static(self) -> bool:
        """Whether it is a tracklet of a static figure, such as a poster."""
        return bool(self.tracklet and self.tracklet.is_static)

    @property
    def has_manual_label(self) -> bool:
        """Whether it holds a tracklet with an operator's label, whether given directly or inherited."""
        return bool(self.label_groups)

    @property
    def is_operator_verified(self) -> bool:
        """Whether it is a tracklet that an operator has labeled directly."""
        return bool(self.tracklet and self.tracklet.is_vouched_for)

    def add_outline(self, outline: Outline) -> None:
        """Add a tracklet's embeddings and times. The node must not be in a gallery yet."""
        camera = outline.key.camera
        view = CameraView(camera, outline.is_monochrome)
        for part, (mean, crop_weight) in unpacked(outline.vector, outline.weight).items():
            if part not in self.embeddings:
                self.embeddings[part] = EmbeddingSum()
            weight = saturated(crop_weight)
            self.embeddings[part].add(view, mean * mean.dtype.type(weight), weight)
        self.start_s = min(self.start_s, outline.start_s)
        self.end_s = max(self.end_s, outline.end_s)
        self.last_seen_s[camera] = max(self.last_seen_s.get(camera, -math.inf), outline.end_s)
        if outline.side:
            self.label_groups.setdefault(outline.side, Node()).add_outline(outline._replace(side=None))

    def copy_statistics(self, source: Node) -> None:
        """Take the embeddings and times of `source`, and keep the identity and the links."""
        if source.weight != self.weight:
            self.confidence = None
        self.embeddings = source.embeddings
        self.label_groups = source.label_groups
        self.start_s = source.start_s
        self.end_s = source.end_s
        self.last_seen_s = source.last_seen_s

    def add_cannot_link(self, other: Node) -> None:
        self.cannot_link[other] = other.cannot_link[self] = None

    def add_motion_link(self, link: MotionLink) -> None:
        self.motion_links[link.successor] = link.successor.motion_links[self] = link

    def set_position_llr(self, other: Node, llr: float) -> None:
        self.position_llrs[other] = other.position_llrs[self] = llr


type Cluster = Sequence[Node]
"""Nodes that are taken to be one person."""


def collect_embeddings(nodes: Iterable[Node], part: Part) -> list[EmbeddingSum]:
    """Return the embedding sums of those nodes that show `part`."""
    return [node.embeddings[part] for node in nodes if part in node.embeddings]


def collect_identities(nodes: Iterable[Node]) -> set[int]:
    """Return the identities of those nodes that have one."""
    return {node.identity for node in nodes if node.identity is not None}


def group_by_label(nodes: Iterable[Node]) -> dict[int, list[Node]]:
    """Return the label groups of `nodes` by label."""
    groups: dict[int, list[Node]] = {}
    for node in nodes:
        for label, group in node.label_groups.items():
            groups.setdefault(label, []).append(group)
    return groups


def list_merged_groups(nodes: Iterable[Node]) -> list[list[Node]]:
    """Return the label groups that operators have merged into one identity, or nothing if there was no merge.

    Those groups looked like different people, so their mean may resemble none of them. Each is compared separately.
    """
    groups = group_by_label(nodes)
    return list(groups.values()) if len(groups) > 1 else []
