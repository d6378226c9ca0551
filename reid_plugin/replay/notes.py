"""What the reader of a run's results must be told."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from reid_plugin.metric.pairs import PairMetrics
from reid_plugin.outputs.names import note_on_names, note_on_topology
from reid_plugin.outputs.results import CameraResult
from reid_plugin.outputs.videos import SUFFIX
from reid_plugin.replay.recordings import Reading
from reid_plugin.replay.sources import Source
from reid_plugin.topology import Topology


def on_names(metrics: PairMetrics | None, sources: Sequence[Source]) -> Iterator[str]:
    if note := note_on_names(metrics, [source.camera for source in sources]):
        yield note


def on_topology(topology: Topology, distrusted: Sequence[tuple[str, str]], sources: Sequence[Source]) -> Iterator[str]:
    if note := note_on_topology(topology, [source.camera for source in sources]):
        yield note
    for first, second in distrusted:
        yield (
            f"Where people stand in {first} and in {second} does not agree, so that was ignored. If a camera has "
            "moved or has another picture size, learn again. If the files do not begin together, configure their start."
        )


def on_tracking(readings: Sequence[Reading], results: Sequence[CameraResult]) -> Iterator[str]:
    is_whole = all(result.recording.complete for result in results)
    if not is_whole:
        yield "The run was interrupted. The results cover the frames that had been done."
    for reading, result in zip(readings, results, strict=True):
        name = result.footage.path.name
        if reading.recording.complete:
            yield f"{name} was in the store already, so its results come from there."
        elif reading.replaces:
            yield f"{name} was read again, as its last reading was unfinished or had other settings. Numbers change."
        if result.recording.damage:
            yield result.recording.damage
        is_dated_by_its_tag = reading.source.config.start is None and result.footage.start_time_s is not None
        others = [other for other in results if other is not result]
        if is_whole and is_dated_by_its_tag and others and not any(_overlap(result, other) for other in others):
            yield f"By its date tag, {name} shares no time with the others. If that is wrong, configure its start."


def on_videos(folder: Path, written: Collection[Path], is_cut: bool) -> Iterator[str]:
    if is_cut:
        yield "Annotating was interrupted, so the last annotated video is short and any after it are missing."
    for path in sorted({*folder.glob(f"*{SUFFIX}")} - {*written}):
        yield f"{path.name} is not from this run, so its numbers may differ."


def _overlap(a: CameraResult, b: CameraResult) -> bool:
    return a.recording.start_s <= b.end_s and b.recording.start_s <= a.end_s
