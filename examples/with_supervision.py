"""Identities for supervision's Detections. usage: python examples/with_supervision.py VIDEO...

Each video is a camera. Labelled copies of them are saved here, as NAME-identities.mp4.
"""

import sys
from pathlib import Path

import supervision as sv
from trackers import ByteTrackTracker
from ultralytics import YOLO

from reid_plugin import ReID
from reid_plugin.integrations.supervision import identify, labels

model = YOLO("yolov8s.pt")
with ReID(wait=True) as reid:  # For live cameras, leave out wait and time.
    for video in sys.argv[1:] or sys.exit(__doc__):
        camera, info = reid.camera(Path(video).stem), sv.VideoInfo.from_video_path(video)
        tracker = ByteTrackTracker(frame_rate=info.fps)
        with sv.VideoSink(f"{camera.name}-identities.mp4", info) as sink:
            for number, frame in enumerate(sv.get_video_frames_generator(video)):
                detections = tracker.update(sv.Detections.from_ultralytics(model(frame, verbose=False)[0]))
                detections = identify(camera, frame, detections, time=number / info.fps)
                frame = sv.BoxAnnotator().annotate(frame, detections)
                sink.write_frame(sv.LabelAnnotator().annotate(frame, detections, labels(detections)))
    print(*reid.tracks(), sep="\n")
