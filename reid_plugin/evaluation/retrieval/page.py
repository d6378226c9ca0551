"""Writes one self-contained page of scores, ranked matches and attention maps."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from reid_plugin.datasets.checks import read_picture
from reid_plugin.evaluation.ranking import compare, matches_and_strangers
from reid_plugin.evaluation.retrieval.attention import Attention, head_shares
from reid_plugin.evaluation.retrieval.results import Ranked, Results
from reid_plugin.outputs.pages import page_environment, write_page
from reid_plugin.records import Floats, Image, Ints
from reid_plugin.video.images import resized

QUERIES_PER_GROUP = 5
MATCHES_SHOWN = 10
MAPS_SHOWN = 18
PICTURE_SIZE_WH = (80, 160)


@dataclass(frozen=True)
class _Picture:
    jpeg: bytes
    file_name: str
    person: str
    camera: str
    head_box: list[float] | None


@dataclass(frozen=True)
class _Answer:
    picture: _Picture
    rank: int
    similarity: float
    is_right: bool


@dataclass(frozen=True)
class _Group:
    """A random few of a trial's `size` queries that were right at rank 1, or of those that were wrong."""

    is_right: bool
    size: int
    shown: list[tuple[_Picture, list[_Answer]]]


def write_retrieval_page(results: Results, path: Path) -> None:
    template = page_environment(Path(__file__).with_name("templates")).get_template("retrieval.html")
    groups = [[_group(results, each, is_right) for is_right in (True, False)] for each in results.protocols]
    maps = _maps(results, results.attention) if results.attention else []
    write_page(template.render(results=results, described=results.described, groups=groups, maps=maps), path)


def _group(results: Results, ranked: Ranked, is_right: bool) -> _Group:
    ranking = ranked.rankings[0]
    queries = ranking.trial.query[ranking.ranks == 1 if is_right else ranking.ranks > 1]
    chosen = np.random.default_rng(0).permutation(queries)[:QUERIES_PER_GROUP]
    shown = [(_picture(results, query), _answers(results, ranked, query, ranking.trial.gallery)) for query in chosen]
    return _Group(is_right, len(queries), shown)


def _answers(results: Results, ranked: Ranked, query: int, gallery: Ints) -> list[_Answer]:
    """The best few, and the first match if it is not among them."""
    alike = compare(np.array([query]), gallery, results.similarity)[0]
    matches, strangers = matches_and_strangers(
        query, gallery, ranked.protocol, results.described.dataset.pictures.identities
    )
    order = np.lexsort((matches, -alike))
    order = order[(matches | strangers)[order]]
    places = sorted({*range(min(MATCHES_SHOWN, len(order))), int(matches[order].argmax())})
    return [
        _Answer(_picture(results, gallery[index]), place + 1, float(alike[index]), bool(matches[index]))
        for place, index in zip(places, order[places], strict=True)
    ]


def _maps(results: Results, attention: Attention) -> list[tuple[_Picture, _Picture, float]]:
    """Pictures, the same under their masks, and their heads' shares."""
    return [
        (
            _picture(results, row),
            _picture(results, row, mask),
            head_shares(mask[None], results.described.head_boxes[[row]]).attention,
        )
        for row, mask in zip(attention.rows[:MAPS_SHOWN], attention.masks, strict=False)
    ]


def _picture(results: Results, row: int, mask: Floats | None = None) -> _Picture:
    pictures, box = results.described.dataset.pictures, results.described.head_boxes[row]
    image = resized(read_picture(pictures.paths[row]), PICTURE_SIZE_WH)
    return _Picture(
        cv2.imencode(".jpg", image if mask is None else _under(mask, image), (cv2.IMWRITE_JPEG_QUALITY, 85))[
            1
        ].tobytes(),
        pictures.paths[row].name,
        pictures.identity_names[pictures.identities[row]],
        "" if pictures.cameras is None else pictures.camera_names[pictures.cameras[row]],
        None if np.isnan(box).any() else box.tolist(),
    )


def _under(mask: Floats, image_bgr: Image) -> Image:
    """The scale starts at 0 and cells are not smoothed, so that an even mask looks even."""
    levels = cv2.resize((255 * mask / mask.max()).astype(np.uint8), PICTURE_SIZE_WH, interpolation=cv2.INTER_NEAREST)
    heat = cv2.applyColorMap(levels, cv2.COLORMAP_INFERNO)
    return np.asarray(0.65 * heat + 0.35 * image_bgr.mean(axis=2, keepdims=True), np.uint8)
