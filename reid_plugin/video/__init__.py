"""Video files and folders of frames in, annotated video out."""

from reid_plugin.video.annotate import write_annotated
from reid_plugin.video.drawing import Label
from reid_plugin.video.footage import Footage, Frame
from reid_plugin.video.opening import open_footage

__all__ = ["Footage", "Frame", "Label", "open_footage", "write_annotated"]
