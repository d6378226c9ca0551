"""Two synthetic camera views for the demo: people cut from Ultralytics' sample photos cross drawn backgrounds."""

import csv
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import av
import cv2
import numpy as np

from reid_plugin.errors import UserError
from reid_plugin.records import Floats, Image, Ints
from reid_plugin.vision.samples import photo

WIDTH, HEIGHT, FPS, FRAMES = 640, 360, 25, 200
SPEED_PX_S = 105
STEPS_PER_S = 1.6
HORIZON_Y = 190

# Outlines as x,y in the photos' pixels.
FLEECE = """
    103,418 111,405 129,400 154,404 158,419 153,430 153,450 150,467 165,482 177,499 186,533 200,558 200,585 180,600
    186,635 193,688 178,691 186,745 194,813 201,851 222,867 245,878 245,885 203,896 177,897 177,865 166,835 154,776
    146,739 130,710 122,701 111,745 98,782 87,829 86,861 106,884 105,898 68,899 51,889 57,859 60,832 76,795 74,699
    61,696 60,641 63,598 60,558 65,533 62,502 69,488 95,468 99,451 105,449
"""
OVERCOAT = """
    265,419 272,409 292,407 302,416 307,441 305,456 300,468 302,477 326,487 335,502 343,552 337,563 323,567 329,622
    339,687 335,696 340,715 334,730 308,759 286,779 291,798 299,810 297,820 282,817 286,839 293,850 289,857 268,856
    255,845 257,822 249,795 244,752 243,703 225,698 231,629 238,595 236,536 239,515 252,505 257,487 273,470 271,456
    265,444
"""
SUIT = """
    895,140 900,100 925,65 960,45 1000,45 1040,68 1068,100 1069,135 1055,170 1045,230 1020,275 1024,305 1055,330
    1080,400 1097,470 1098,600 1108,719 765,719 772,660 753,600 755,520 755,390 770,345 810,298 885,252 905,225
    897,195
"""
HAND_OVER_SUIT = "905,432 1000,418 1060,402 1100,402 1100,495 985,495 960,520 905,520"

Colour = tuple[int, int, int]
Box = tuple[int, int, int, int]


@dataclass(frozen=True)
class Scene:
    videos: dict[str, Path]
    people: int
    truth: Path
    """A CSV file of `camera,frame,identity,x1,y1,x2,y2`."""


@dataclass(frozen=True)
class _Walk:
    identity: int
    enters_s: float
    height_px: int
    feet_y: int


@dataclass(frozen=True)
class _View:
    name: str
    wall_bgr: Colour
    floor_bgr: Colour
    light_bgr: tuple[float, float, float]
    leftward: bool
    walks: tuple[_Walk, ...]


VIEWS = (
    _View(
        "lobby",
        wall_bgr=(200, 205, 206),
        floor_bgr=(156, 162, 168),
        light_bgr=(0.98, 1.02, 1.05),
        leftward=False,
        walks=(_Walk(1, -1.2, 255, 335), _Walk(2, 0.6, 240, 322), _Walk(3, 2.2, 260, 342)),
    ),
    _View(
        "yard",
        wall_bgr=(204, 208, 212),
        floor_bgr=(160, 172, 172),
        light_bgr=(0.95, 0.92, 0.89),
        leftward=True,
        walks=(_Walk(3, -1.0, 205, 300), _Walk(1, 0.7, 220, 322), _Walk(2, 2.3, 210, 312)),
    ),
)


def write_scene(folder: Path) -> Scene:
    """Write one H.264 video per view, and `truth.csv`. Every call writes the same ones."""
    people = _people()
    scene = Scene({view.name: folder / f"{view.name}.mp4" for view in VIEWS}, len(people), folder / "truth.csv")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with scene.truth.open("w", newline="") as file:
            truth = csv.writer(file)
            truth.writerow(["camera", "frame", "identity", "x1", "y1", "x2", "y2"])
            for view in VIEWS:
                with av.open(f"file:{scene.videos[view.name]}", "w", format="mp4") as video:
                    # x264's output depends on its number of threads.
                    stream = video.add_stream("libx264", FPS, {"preset": "veryfast", "crf": "20", "threads": "1"})
                    stream.codec_context.width, stream.codec_context.height = WIDTH, HEIGHT
                    for frame, (image_bgr, boxes) in enumerate(_film(view, people)):
                        video.mux(stream.encode(av.VideoFrame.from_ndarray(image_bgr, format="bgr24")))
                        truth.writerows([view.name, frame, identity, *box] for identity, box in boxes.items())
                    video.mux(stream.encode(None))
    except OSError as error:
        raise UserError(f"{folder} cannot be written: {error.strerror}. Choose another folder.") from error
    return scene


def _film(view: _View, people: Sequence[Floats]) -> Iterator[tuple[Image, dict[int, Box]]]:
    """Each frame, with the box of everybody who is at least half in it."""
    background = _background(view)
    light = np.array([*view.light_bgr, 1], np.float32)
    figures = [_scaled(people[walk.identity - 1], walk.height_px) * light for walk in view.walks]
    for frame in range(FRAMES):
        image, boxes = background.copy(), {}
        for walk, figure in zip(view.walks, figures, strict=True):
            walked_s = frame / FPS - walk.enters_s
            stride = abs(np.sin(np.pi * STEPS_PER_S * walked_s))
            left = round(SPEED_PX_S * walked_s) - figure.shape[1]
            top = walk.feet_y - walk.height_px - round(3 * stride)
            posed = _legs_drawn_in(figure, stride)
            if view.leftward:
                posed, left = posed[:, ::-1], WIDTH - left - figure.shape[1]
            if box := _paste(image, posed, left, top):
                boxes[walk.identity] = box
        cv2.putText(image, f"{view.name} (synthetic)", (10, 22), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (40, 40, 40), 1)
        yield image, boxes


def _background(view: _View) -> Image:
    """A panelled wall and a tiled floor."""
    image = np.full((HEIGHT, WIDTH, 3), view.wall_bgr, np.uint8)
    image[HORIZON_Y:] = view.floor_bgr
    joint = [0.88 * channel for channel in view.floor_bgr]
    for x in range(-40, WIDTH + 80, 80):
        image[40 : HORIZON_Y - 30, max(0, x + 6) : x + 74] = [0.93 * channel for channel in view.wall_bgr]
        cv2.line(image, (x, HORIZON_Y), (2 * x - WIDTH // 2, HEIGHT), joint, 1, cv2.LINE_AA)
    image[HORIZON_Y + np.array([0, 1, 2, 25, 60, 105, 160])] = joint
    return np.asarray((image * view.light_bgr).clip(0, 255), np.uint8)


def _people() -> list[Floats]:
    """Cut-outs as (height, width, 4): blue, green and red times the opacity, then the opacity from 0 to 1."""
    fleece, overcoat = _cut(photo("bus.jpg"), FLEECE), _cut(photo("bus.jpg"), OVERCOAT)
    # The photos show only two people whole, so the third borrows the first one's legs, in khaki.
    portrait = cv2.fillPoly(photo("zidane.jpg").copy(), [_corners(HAND_OVER_SUIT)], (16, 17, 15))
    jacket = _scaled(_cut(np.asarray(portrait, np.uint8), SUIT), 250)
    suit = np.zeros_like(fleece[:470])
    suit[240:] = cv2.resize(fleece[303:], (suit.shape[1], 230))
    suit[..., :3] = np.sqrt(255 * suit[..., :3].max(axis=2, keepdims=True) * suit[..., 3:]) * (0.7, 0.9, 1.05)
    _lay(suit[: len(jacket), 6 : 6 + jacket.shape[1]], jacket)
    return [fleece, overcoat, suit]


def _cut(image_bgr: Image, outline: str) -> Floats:
    corners = _corners(outline)
    x, y, width, height = cv2.boundingRect(corners)
    opacity = cv2.fillPoly(np.zeros((height, width), np.float32), [corners - (x, y)], [1])
    inside = image_bgr[y : y + height, x : x + width]
    return np.asarray(np.dstack([inside * opacity[..., None], opacity]), np.float32)


def _corners(outline: str) -> Ints:
    return np.array([corner.split(",") for corner in outline.split()], np.int32)


def _scaled(figure: Floats, height_px: int) -> Floats:
    width_px = round(figure.shape[1] * height_px / len(figure))
    return np.asarray(cv2.resize(figure, (width_px, height_px), interpolation=cv2.INTER_AREA), np.float32)


def _legs_drawn_in(figure: Floats, amount: float) -> Floats:
    """Narrows a figure from the hips down, which passes for a step."""
    height, width = figure.shape[:2]
    y, x = np.indices((height, width), np.float32)
    x += (x - 0.45 * width) * (y / height - 0.55).clip(0) * float(amount)
    return np.asarray(cv2.remap(figure, x, y, cv2.INTER_LINEAR), np.float32)


def _paste(image_bgr: Image, figure: Floats, left: int, top: int) -> Box | None:
    """Draws a figure, and gives its box if at least half of it is in the picture."""
    shown = figure[:, max(0, -left) : max(0, WIDTH - left)]
    left = max(0, left)
    _lay(image_bgr[top : top + len(shown), left : left + shown.shape[1]], shown)
    if shown[..., 3].sum() < figure[..., 3].sum() / 2:
        return None
    x, y, width, height = cv2.boundingRect((shown[..., 3] > 0.5).astype(np.uint8))
    return left + x, top + y, left + x + width, top + y + height


def _lay(under: Image | Floats, figure: Floats) -> None:
    under[:] = (under * (1 - figure[..., 3:]) + figure[..., : under.shape[2]]).clip(0, 255)
