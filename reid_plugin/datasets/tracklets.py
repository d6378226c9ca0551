"""Groups a data set's pictures into tracklets, and puts those in time order."""

import numpy as np

from reid_plugin.datasets.dataset import Pictures
from reid_plugin.datasets.draws import shuffled_rows
from reid_plugin.datasets.protocols import grouped, views
from reid_plugin.records import Ints


def tracklets_in_order(pictures: Pictures, rows: Ints) -> list[Ints]:
    """The rows of one person in one camera, outfit and sequence. Without cameras or sequences, single pictures.

    They come by sequence and first frame. Where those tie or are not known, a seeded shuffle decides, since the
    table's own order is by person.
    """
    view = views(pictures, rows) if pictures.sequences is None else pictures.cameras
    groups = grouped(pictures.identities, view, pictures.outfits, pictures.sequences)
    rows = _in_time_order(pictures, np.unique(rows))
    members: dict[int, list[int]] = {}
    for row in rows.tolist():
        members.setdefault(groups[row], []).append(row)
    # One draw for each tracklet. With one for each picture, the long ones would come first.
    firsts = _in_time_order(pictures, shuffled_rows(pictures, np.array([each[0] for each in members.values()]), 0))
    return [np.array(members[group]) for group in groups[firsts]]


def _in_time_order(pictures: Pictures, rows: Ints) -> Ints:
    for column in pictures.frames, pictures.sequences:
        if column is not None:
            rows = rows[np.argsort(column[rows], kind="stable")]
    return rows
