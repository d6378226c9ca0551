"""Identity-balanced batches, and each worker's share of them."""

import math

import numpy as np

from reid_plugin.records import Ints
from reid_plugin.training.settings import BatchConfig

MIN_COVERAGE = 0.9


def balanced_batches(labels: Ints, config: BatchConfig, random: np.random.Generator) -> Ints:
    """One epoch, as (batches, people * pictures_each) rows. Labels count from 0.

    A picture comes at most once, unless its person has too few for their place in a batch, or the epoch would end
    early because only a few people have pictures left.
    """
    order = random.permutation(len(labels))
    by_person = np.split(order[labels[order].argsort(kind="stable")], np.bincount(labels).cumsum()[:-1])
    each, people = config.pictures_each, min(config.people, len(by_person))
    groups = [np.resize(rows, (max(len(rows) // each, 1), each)) for rows in by_person]
    left = np.array([len(group) for group in groups])
    batches: list[Ints] = []
    fewest = MIN_COVERAGE * (left.sum() // people)
    while (missing := people - np.count_nonzero(left)) <= 0 or len(batches) < fewest:
        for person in random.permutation(np.flatnonzero(left == 0))[:missing] if missing > 0 else ():
            groups[person], left[person] = random.permutation(groups[person]), 1
        # In proportion to what is left, or the last batches would all hold the same few people.
        chosen = random.choice(len(left), people, replace=False, p=left / left.sum())
        left[chosen] -= 1
        batches.append(np.concatenate([groups[person][left[person]] for person in chosen]))
    return np.stack(batches)


def share_of(batches: Ints, rank: int, workers: int) -> Ints:
    """A worker's batches. The first ones fill up the last round: a worker with fewer steps would hang the others."""
    steps = math.ceil(len(batches) / workers)
    return batches[(rank + workers * np.arange(steps)) % len(batches)]
