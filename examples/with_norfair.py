"""Identities for Norfair's tracked objects. usage: python examples/with_norfair.py VIDEO...

Each video is a camera.
"""

import sys
from pathlib import Path

import cv2
from norfair import Detection, Tracker
from ultralytics import YOLO

from reid_plugin import ReID
from reid_plugin.integrations import label
from reid_plugin.integrations.norfair import identify

model = YOLO("yolov8s.pt")
with ReID(wait=True) as reid:  # For live cameras, leave out wait and time.
    for video in sys.argv[1:] or sys.exit(__doc__):
        camera, tracker, capture = reid.camera(Path(video).stem), Tracker("iou", 0.7), cv2.VideoCapture(video)
        if not capture.isOpened():
            sys.exit(f"Cannot read {video}.")
        while (frame := capture.read()[1]) is not None:
            rows = model(frame, verbose=False)[0].boxes.data.cpu().numpy()
            detections = [Detection(row[:4].reshape(2, 2), row[[4, 4]], label=int(row[5])) for row in rows]
            objects = tracker.update(detections)
            answers = identify(camera, frame, objects, time=capture.get(cv2.CAP_PROP_POS_MSEC) / 1000)
            print(camera.name, *map(label, answers))
    print(*reid.tracks(), sep="\n")
