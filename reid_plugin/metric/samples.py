"""Labelled vectors, to fit metrics on."""

from dataclasses import dataclass

from reid_plugin.metric.descriptions import PAPERS_HEAD_WEIGHT, Descriptions
from reid_plugin.records import Floats, Ints


@dataclass(frozen=True, eq=False)
class Samples:
    """One row for each picture."""

    descriptions: Descriptions
    identities: Ints
    cameras: Ints | None = None
    """Places in `camera_names`. Without them there is one metric for all."""
    camera_names: tuple[str, ...] = ()
    blocks: tuple[str, ...] = ()
    """What each of a vector's equal blocks describes, such as "upper body". Blocks may share a name."""
    head_weight: float = PAPERS_HEAD_WEIGHT
    are_familiar: bool = False
    """Whether the embedder was trained on these people, so that it tells them apart better than anybody else."""
    weights: Floats | None = None
    """For rows that are means of tracklets, the weight of their crops."""
