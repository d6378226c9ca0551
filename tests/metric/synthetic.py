"""Synthetic labelled vectors: a person, a camera's bias, a nuisance of pose, and noise."""

from dataclasses import dataclass, field

import numpy as np

from reid_plugin.metric.descriptions import Descriptions
from reid_plugin.metric.samples import Samples
from reid_plugin.metric.vectors import unit

WIDTH = 24


@dataclass
class World:
    cameras: tuple = ("lobby", "yard", "door")
    bias: float = 0.5
    pose: float = 3.0
    """How much one person's views differ along the first four coordinates."""
    noise: dict = field(default_factory=dict)
    """By camera: a number, or one for each coordinate."""
    swapped: tuple = ()
    """Cameras that see the last eight coordinates in the opposite order, as if their colours were off."""

    def see(self, person, camera, random):
        """The unit vector of one picture."""
        looks = np.random.default_rng(person).normal(size=WIDTH)
        if camera in self.swapped:
            looks[-8:] = looks[-8:][::-1].copy()
        bias = np.random.default_rng(list(camera.encode())).normal(size=WIDTH)
        pose = (np.arange(WIDTH) < 4) * random.normal(size=WIDTH)
        noise = self.noise.get(camera, 0.5) * random.normal(size=WIDTH)
        return unit(looks + self.bias * bias + self.pose * pose + noise).astype(np.float32)

    def samples(self, people, each=2, sees=lambda person, camera: True, **options):
        random = np.random.default_rng(people[0])
        rows = [(p, c) for p in people for c, name in enumerate(self.cameras) if sees(p, name) for _ in range(each)]
        vectors = np.array([self.see(person, self.cameras[camera], random) for person, camera in rows])
        return Samples(Descriptions(vectors), *np.array(rows).T, self.cameras, **options)
