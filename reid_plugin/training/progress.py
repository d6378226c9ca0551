"""Tells the user how a training goes, from what its first worker leaves in the run's folder."""

import logging
from contextlib import AbstractContextManager

from reid_plugin.cluster.progress import Meter, looking
from reid_plugin.training.run_folder import Figures, RunFolder

log = logging.getLogger(__name__)


def following(folder: RunFolder, epochs: int, meter: Meter) -> AbstractContextManager[None]:
    told = len(folder.history())

    def look() -> None:
        nonlocal told
        history = folder.history()
        for figures in history[told:]:
            log.info("%s", summary(figures, epochs))
        told = len(history)
        meter("Epochs", max(folder.progress(), told), epochs)

    return looking(look)


def summary(figures: Figures, epochs: int) -> str:
    loss = sum(value for name, value in figures.items() if name.startswith("loss/"))
    protocols = [name.removeprefix("map/") for name in figures if name.startswith("map/")]
    scores = [
        f"; {name}: rank-1 {figures[f'rank1/{name}']:.1f}, mAP {figures[f'map/{name}']:.1f}" for name in protocols
    ]
    speed = figures["speed/pictures_per_s"]
    return f"Epoch {figures['epoch']} of {epochs}: loss {loss:.2f}, {speed:.0f} pictures/s{''.join(scores)}"
