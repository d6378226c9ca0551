"""Identities for Ultralytics' trackers. usage: python examples/with_ultralytics.py VIDEO...

Each video is a camera. Labelled copies of them are saved in Ultralytics' `runs` folder.
"""

import sys

from ultralytics import YOLO

from reid_plugin import ReID

model = YOLO("yolov8s.pt")
with ReID(wait=True) as reid:  # For live cameras, leave out wait.
    reid.attach(model)
    for video in sys.argv[1:] or sys.exit(__doc__):
        for result in model.track(video, tracker="bytetrack.yaml", stream=True, save=True, verbose=False):
            print(result.path, result.identities)
    print(*reid.tracks(), sep="\n")
