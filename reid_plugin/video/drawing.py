"""Draws labelled boxes on a picture."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from reid_plugin.records import Image

FONT = cv2.FONT_HERSHEY_SIMPLEX
LUMA_WEIGHTS_RGB = (0.299, 0.587, 0.114)


@dataclass(frozen=True, slots=True)
class Label:
    """A box on one frame, in the footage's pixels, with a short text."""

    frame: int
    box_xyxy: tuple[float, float, float, float]
    text: str
    colour_rgb: tuple[int, int, int]


def draw_labels(image_bgr: Image, labels: Sequence[Label], source_wh: tuple[int, int]) -> None:
    """Draws in place, on a frame that was scaled from `source_wh`. Boxes wholly outside it are left out."""
    height, width = image_bgr.shape[:2]
    line_px = max(2, round(max(width, height) / 640))
    scales = (width / source_wh[0], height / source_wh[1]) * 2
    chips = []
    for label in labels:
        x1, y1, x2, y2 = box = [edge * scale for edge, scale in zip(label.box_xyxy, scales, strict=True)]
        if all(map(math.isfinite, box)) and x2 > 0 and y2 > 0 and x1 < width and y1 < height:
            left, top = round(max(x1, 0)), round(max(y1, 0))
            right, bottom = round(min(x2, width - 1)), round(min(y2, height - 1))
            cv2.rectangle(image_bgr, (left, top), (right, bottom), label.colour_rgb[::-1], line_px)
            chips.append((label, (left - (line_px + 1) // 2, top)))
    for label, corner_xy in chips:  # Last, so that no box strikes through a text.
        if label.text:
            _draw_chip(image_bgr, label, corner_xy)


def _draw_chip(image_bgr: Image, label: Label, corner_xy: tuple[int, int]) -> None:
    """Stands the text on the box's top left corner, or as near to it as the picture allows."""
    height, width = image_bgr.shape[:2]
    text_px = max(14, round(max(width, height) / 80))
    stroke_px, margin_px = round(text_px / 12), round(text_px / 3)
    font_scale = cv2.getFontScaleFromHeight(FONT, text_px, stroke_px)
    (text_w, _), _ = cv2.getTextSize(label.text, FONT, font_scale, stroke_px)
    chip_w, chip_h = text_w + 2 * margin_px, text_px + 2 * margin_px
    left, top = max(0, min(corner_xy[0], width - chip_w)), max(0, corner_xy[1] - chip_h)
    image_bgr[top : top + chip_h, left : left + chip_w] = label.colour_rgb[::-1]
    ink = (0, 0, 0) if np.dot(label.colour_rgb, LUMA_WEIGHTS_RGB) > 140 else (255, 255, 255)
    origin = (left + margin_px, top + margin_px + text_px - 1)
    cv2.putText(image_bgr, label.text, origin, FONT, font_scale, ink, stroke_px, cv2.LINE_AA)
