"""Loads each network as the service would, and runs it once."""

import numpy as np

from reid_plugin.config import SiteConfig
from reid_plugin.vision.describer import Describer
from reid_plugin.vision.detector import Detector
from reid_plugin.vision.samples import sample_crops

BLANK_BGR = np.zeros((256, 256, 3), np.uint8)


def check_detector(config: SiteConfig) -> str:
    detector = Detector(config.detector, config.device)
    detector(BLANK_BGR, len(BLANK_BGR))
    return f"{config.detector.weights} on {detector.runtime}"


def check_embedder(config: SiteConfig) -> str:
    """With the bundle's head locator, if it has one."""
    describer = Describer(config)
    describer(sample_crops(1, (128, 256), 0))  # It shows a head, so every network runs.
    return describer.summary
