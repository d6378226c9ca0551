"""Drawn people, whom simple functions find and describe. That makes a case quick and exact."""

import zlib

import cv2
import numpy as np

from reid_plugin.records import Detections
from reid_plugin.vision.describer import Comparison

COLOURS_BGR = {"red": (40, 40, 230), "green": (40, 230, 40), "blue": (230, 40, 40), "white": (230, 230, 230)}


def scene(**walked_s):
    """A picture and its boxes, in which each colour has walked along its own lane for some seconds."""
    image, boxes = np.zeros((280, 320, 3), np.uint8), []
    for colour, seconds in walked_s.items():
        x, y = round(10 + 25 * seconds), 5 + 70 * list(COLOURS_BGR).index(colour)
        image[y : y + 60, x : x + 24] = COLOURS_BGR[colour]
        boxes.append([x, y, x + 24, y + 60])
    return image, np.array(boxes, np.float32).reshape(-1, 4)


def walk(camera, start_s, seconds=2, fps=10, **track_ids):
    """Shows a plugin's camera some colours under the host's ids. Gives the last frame's answers."""
    for frame in range(round(seconds * fps)):
        image, boxes = scene(**dict.fromkeys(track_ids, frame / fps))
        answers = camera.update(image, boxes, list(track_ids.values()), time=start_s + frame / fps)
    return answers


def identities(answers):
    return [answer.identity for answer in answers]


def colour_of(crop_bgr):
    middle = crop_bgr[len(crop_bgr) // 2, crop_bgr.shape[1] // 2].astype(int)
    return min(COLOURS_BGR, key=lambda name: np.abs(middle - COLOURS_BGR[name]).sum())


class BlobDetector:
    digest, runtime = "blobs", "OpenCV"

    def __init__(self, *_):
        pass

    def __call__(self, image_bgr, size_px):
        stats = cv2.connectedComponentsWithStats((image_bgr.max(axis=2) > 128).astype(np.uint8))[2][1:]
        boxes = np.array([(x, y, x + w, y + h) for x, y, w, h, area in stats if area > 100], np.float32)
        return Detections(boxes.reshape(-1, 4), np.full(len(boxes), 0.9, np.float32))


class ColourDescriber:
    summary, comparison = "colours on NumPy", Comparison(0, None)

    def __init__(self, config):
        self.fingerprint = config.embedder.weights

    def __call__(self, crops_bgr, head_boxes=None):
        seeds = [zlib.crc32(colour_of(crop).encode()) for crop in crops_bgr]
        vectors = np.array([np.random.default_rng(seed).normal(size=128) for seed in seeds], np.float32)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
