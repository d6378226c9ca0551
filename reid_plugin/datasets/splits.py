"""Makes a data set of pictures that are marked train, query or gallery."""

from pathlib import Path

import numpy as np

from reid_plugin.datasets.dataset import DataSet, Fold, Trial
from reid_plugin.datasets.holdout import held_out
from reid_plugin.datasets.listing import Listing
from reid_plugin.datasets.protocols import usual_protocols, views
from reid_plugin.errors import UserError

SPLITS = ("train", "query", "gallery")


def split_dataset(name: str, root: Path, listing: Listing, notes: tuple[str, ...] = ()) -> DataSet:
    """With neither queries nor a gallery, people are held out."""
    pictures = listing.pictures
    train, query, gallery = map(listing.rows, SPLITS)
    if len(query) and len(gallery):
        view = views(pictures, np.concatenate([query, gallery]))
        fold = Fold(train, usual_protocols(pictures, Trial(query, gallery), view))
    elif len(query) or len(gallery):
        has, lacks = ("query", "gallery") if len(query) else ("gallery", "query")
        raise UserError(
            f"{root} has a {has} split but no {lacks} split. Give both, or neither to have people held out."
        )
    else:
        fold = held_out(pictures, train)
        people = len(pictures.identity_names)
        held = people - len(np.unique(pictures.identities[fold.train]))
        notes += (f"There is no test split, so {held:,} of the {people:,} people are held out of training and scored.",)
    if fold.protocols[0].ignored[0] is not pictures.cameras:
        notes += ("Too few people are known to be in two cameras, so matches within one count. That raises the score.",)
    if pictures.outfits is not None and len(fold.protocols) == 1:
        notes += ("There is no cloth-changing score, as no query's match has both another outfit and another camera.",)
    return DataSet(name, root, pictures, (fold,), notes)
