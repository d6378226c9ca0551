"""A training's settings. The defaults are the paper's (its section 4.2), but for `mask_guidance`."""

from typing import Literal

from pydantic import Field

from reid_plugin.bundle import Architecture
from reid_plugin.config import Device, HeadConfig, Locator
from reid_plugin.section import Section

TrainingPrecision = Literal["auto", "bf16", "f16", "f32"]


class DataConfig(Section):
    dataset: str | None = None
    root: str | None = None
    fold: int = Field(0, ge=0)
    validate_on: Literal["test", "held-out"] = "test"
    """Whom the scores during the run are taken on. To compare settings, hold some of the training people out."""


class TrainingHeadConfig(HeadConfig):
    locator: Locator = "densepose"


class BatchConfig(Section):
    """What one worker takes in one step."""

    people: int = Field(5, ge=2, le=1024)
    pictures_each: int = Field(4, ge=2, le=64)
    erasing: float = Field(0.5, ge=0, le=1)
    """The share of pictures that lose a random rectangle."""


class LossConfig(Section):
    alpha: float = Field(0.5, ge=0, le=1)
    share_trunk: bool = True
    mask_guidance: float = Field(0.2, ge=0, le=100)
    """Draws the attention to the located head. The paper has no such term."""


class ScheduleConfig(Section):
    epochs: int = Field(130, ge=1, le=100_000)
    warm_up_share: float = Field(10 / 130, ge=0, lt=1)
    learning_rate: float = Field(6e-4, gt=0, le=1)
    classifier_boost: float = Field(1, gt=0, le=1000)
    """Multiplies the classifiers' learning rate. They start from nothing, which in a short run holds the rest back."""
    weight_decay: float = Field(5e-4, ge=0, le=1)


class RunConfig(Section):
    device: Device = "auto"
    workers: int | None = Field(None, ge=1, le=1024)
    """By default one for each GPU, or two on CPUs."""
    threads: int | None = Field(None, ge=1, le=1024)
    """For each worker. By default a node's workers share its cores."""
    precision: TrainingPrecision = "auto"
    evaluate_every: int = Field(10, ge=0)
    """In epochs, and after the last. 0 is never."""
    max_failures: int = Field(3, ge=0, le=1000)


class TrainingConfig(Section):
    data: DataConfig = DataConfig()
    out: str | None = None
    weights: str = "osnet_x1_0_imagenet"
    """OSNet's weights or a bundle, to start from."""
    model: Architecture = Architecture()
    heads: TrainingHeadConfig = TrainingHeadConfig()
    batch: BatchConfig = BatchConfig()
    loss: LossConfig = LossConfig()
    schedule: ScheduleConfig = ScheduleConfig()
    seed: int = Field(0, ge=0, lt=2**32)
    run: RunConfig = RunConfig()
