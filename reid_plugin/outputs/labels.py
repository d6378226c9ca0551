"""Operators' corrections, as a data set in the `csv` layout."""

import csv
import time
from collections.abc import Iterator
from pathlib import Path

from reid_plugin.errors import UserError
from reid_plugin.outputs.folder import drafting, writing_to
from reid_plugin.records import AuditEntry, Tracklet
from reid_plugin.stores.contract import Store, resolve
from reid_plugin.table import as_text_cell

TABLE = "people.csv"


def write_labels(store: Store, out: Path, actor: str) -> tuple[int, int]:
    """Write a new folder that only its owner can read, whole or not at all. Gives its pictures and its people."""
    with writing_to(out):
        if out.exists():
            raise UserError(f"{out} exists already. Name a new folder for the labels.")
        with drafting(out) as draft:
            draft.chmod(0o700)
            rows = []
            for number, (identity, tracklet) in enumerate(_settled(store), 1):
                (draft / f"{number}.jpg").write_bytes(tracklet.picture_jpeg)
                rows.append((f"{number}.jpg", identity, as_text_cell(tracklet.key.camera)))
            if not rows:
                raise UserError(f"The store {store.name} holds no corrections. Merge or split in the console first.")
            with (draft / TABLE).open("w", newline="", encoding="utf-8") as file:
                csv.writer(file, lineterminator="\n").writerows([("path", "identity", "camera"), *rows])
            people = sorted({identity for _, identity, _ in rows})
            store.audit(AuditEntry(time.time(), "labels", actor, tuple(people)))
    return len(rows), len(people)


def _settled(store: Store) -> Iterator[tuple[int, Tracklet]]:
    aliases = store.aliases()
    for tracklet in store.read(store.keys_since(0)):
        if tracklet.identity and tracklet.is_vouched_for and tracklet.picture_jpeg:
            yield resolve(tracklet.identity, aliases), tracklet
