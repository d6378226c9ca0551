"""What an evaluation is asked to do, and what that means for a given model."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from reid_plugin.bundle import Bundle, Pairs
from reid_plugin.config import Device, EmbedderConfig, Precision
from reid_plugin.errors import UserError
from reid_plugin.metric.descriptions import Compared
from reid_plugin.metric.fitting import Method

Metric = Literal["cosine", "bundle", Method]
FITTED: tuple[Method, ...] = get_args(Method)


@dataclass(frozen=True)
class Settings:
    model: Path | None = None
    """A bundle, which takes the place of `weights`."""
    metric: Metric | None = None
    """By default the bundle's pair metrics, if it has any, or else the cosine."""
    compare: Compared | None = None
    """By default, as the model says."""
    mirror: bool | None = None
    """By default, for an IRANet that is ranked by cosine alone."""
    device: Device = "auto"
    precision: Precision = "f32"
    weights: str = EmbedderConfig().weights
    fold: int | None = None
    """By default, all whose test people the model has not seen."""
    open_set: bool = False

    def metric_for(self, pairs: Pairs | None) -> Metric:
        if self.metric == "bundle" and pairs is None:
            raise UserError(
                f"{self.model or self.weights} holds no pair metrics. Give --model a bundle that `reid-plugin "
                "fit-pairs` wrote, or fit some now with --metric auto."
            )
        return self.metric or ("bundle" if pairs else "cosine")

    def compared_for(self, iranet: Bundle | None) -> Compared:
        own = iranet.manifest.compared if iranet else "body"
        if own == "body" and self.compare not in (None, "body"):
            raise UserError(
                f"{self.model or self.weights} compares bodies only. "
                f"Leave out --compare {self.compare}, or give --model a bundle that compares heads."
            )
        if self.open_set and (self.compare or own) == "head":
            raise UserError(
                "--open-set runs the engine, which never compares heads alone. Give --compare both or body."
            )
        return self.compare or own

    def mirror_for(self, iranet: Bundle | None, metric: Metric) -> bool:
        if self.mirror and self.open_set:
            raise UserError("--open-set runs the engine, which is never given mirrored pictures. Leave out --mirror.")
        if self.mirror and metric == "bundle":
            raise UserError(
                f"The pair metrics in {self.model} were fitted without mirroring. "
                "Leave out --mirror, or give --metric cosine, jirw or auto."
            )
        if self.mirror is None:
            return iranet is not None and metric == "cosine" and not self.open_set
        return self.mirror
