"""Identities for BoxMOT's trackers. usage: python examples/with_boxmot.py VIDEO...

Each video is a camera.
"""

import sys
from pathlib import Path

import cv2
from boxmot import ByteTrack
from ultralytics import YOLO

from reid_plugin import ReID
from reid_plugin.integrations import label
from reid_plugin.integrations.boxmot import identify

model = YOLO("yolov8s.pt")
with ReID(wait=True) as reid:  # For live cameras, leave out wait and time.
    for video in sys.argv[1:] or sys.exit(__doc__):
        camera, tracker, capture = reid.camera(Path(video).stem), ByteTrack(), cv2.VideoCapture(video)
        if not capture.isOpened():
            sys.exit(f"Cannot read {video}.")
        while (frame := capture.read()[1]) is not None:
            tracks = tracker.update(model(frame, verbose=False)[0].boxes.data.cpu().numpy(), frame)
            answers = identify(camera, frame, tracks, time=capture.get(cv2.CAP_PROP_POS_MSEC) / 1000)
            print(camera.name, *map(label, answers))
    print(*reid.tracks(), sep="\n")
