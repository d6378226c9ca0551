"""Ultralytics' own model, loaders, trackers and results, around a function that stands in for the network."""

from pathlib import Path

import numpy as np
import torch
from ultralytics import YOLO
from ultralytics.engine.results import Results
from ultralytics.models.yolo.detect import DetectionPredictor

from tests.drawn import BlobDetector, colour_of


def find_drawn(image):
    """White is a dog."""
    boxes = BlobDetector()(image, 0).boxes_xyxy.astype(int)
    return [[x1, y1, x2, y2, 0.9, colour_of(image[y1:y2, x1:x2]) == "white"] for x1, y1, x2, y2 in boxes]


def scripted_yolo(find, names=None):
    """`find` takes a BGR picture, and gives rows of box, score and class."""

    class Predictor(DetectionPredictor):
        done_warmup = property(lambda _: True, lambda *_: None)

        def preprocess(self, pictures):
            return torch.zeros(len(pictures), 3, 32, 32)

        def inference(self, *_):
            return None

        def construct(self, picture, path):
            rows = torch.from_numpy(np.array(find(picture), np.float32).reshape(-1, 6))
            return Results(picture, path, self.model.names, rows)

        def postprocess(self, _, __, pictures):
            return list(map(self.construct, pictures, self.batch[0], strict=True))

    class Scripted(YOLO):
        @property
        def task_map(self):
            return {"detect": super().task_map["detect"] | {"predictor": Predictor}}

    model = Scripted(str(Path(__file__).with_name("tiny.yaml")), task="detect")
    model.model.names = names or {0: "person", 1: "dog"}
    return model
