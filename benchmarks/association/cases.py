"""Sites made from Market-1501's tracks. The crops are real; every schedule but the recorded one is synthetic."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from benchmarks.association.market import MarketSite, Observation, Update
from benchmarks.association.scenes import count_events
from reid_plugin.records import TrackKey
from reid_plugin.stores.contract import identities_now
from reid_plugin.stores.sqlite import SqliteStore
from reid_plugin.tracking.association.params import AssociationParams
from reid_plugin.tracking.engine import Engine
from reid_plugin.verdict import MIN_MATCH_CONFIDENCE, MIN_UNCERTAIN_CONFIDENCE

type Scores = dict[str, float]

WINDOW_S = 600
WORKDAY_S = 36_000
CONFIDENCE_EDGES = (0.2, 0.4, 0.6, 0.8)


@dataclass
class Replay:
    """One engine on an empty store, with the answers that it gave for each crop."""

    site: MarketSite
    params: AssociationParams
    has_confidences: bool = False
    keys: dict[int, TrackKey] = field(default_factory=dict)
    """Each track's latest tracklet."""
    live: dict[int, list[int | None]] = field(default_factory=dict)
    confidences: dict[int, tuple[int | None, float | None]] = field(default_factory=dict)
    """Each track's identity and confidence when it left the screen."""

    def run(self, updates: Iterable[Update]) -> Scores:
        self.store = SqliteStore()
        self.engine = Engine(self.store, params=self.params)
        for time_s, observations in updates:
            self.engine.update(time_s, [observation.tracklet for observation in observations])
            for observation in observations:
                self._record(observation)
        self.engine.flush(time_s + 1)
        self.final = dict(zip(self.keys, identities_now(self.store, list(self.keys.values())), strict=True))
        tracks = [self.site.tracks[index] for index in self.keys]
        final = [[identity] * len(track.crops) for track, identity in zip(tracks, self.final.values(), strict=True)]
        live_idf1 = self.site.tool.score_tracks(tracks, [self.live[index] for index in self.keys])["idf1"]
        return self.site.tool.score_tracks(tracks, final) | {"live_idf1": live_idf1} | count_events(self.store)

    def list_main_people(self) -> dict[int | None, int]:
        """Return the most frequent person of each final identity."""
        people = defaultdict(Counter)
        for index, identity in self.final.items():
            people[identity][self.site.tracks[index].person] += 1
        return {identity: counts.most_common(1)[0][0] for identity, counts in people.items()}

    def _record(self, observation: Observation) -> None:
        tracklet, track_index, crop_index = observation
        identity = self.engine.get_identity(tracklet.key)
        self.keys[track_index] = tracklet.key
        answers = self.live.setdefault(track_index, [identity] * len(self.site.tracks[track_index].crops))
        if crop_index is not None:
            answers[crop_index] = identity
            if self.has_confidences:
                self.confidences[track_index] = identity, self.engine.compute_confidences([tracklet.key])[0]


def select_updates(site: MarketSite, track_indices: set[int]) -> list[Update]:
    updates = ((time_s, [each for each in all_ if each.track_index in track_indices]) for time_s, all_ in site.updates)
    return [update for update in updates if update[1]]


def schedule_tracks(site: MarketSite, starts_s: Iterable[tuple[int, float]]) -> list[Update]:
    """Return one update for each track, with its whole first tracklet moved to a start time."""
    updates = []
    for number, (index, start_s) in enumerate(sorted(starts_s, key=lambda pair: pair[1]), 1):
        tracklet = site.ended_tracklets[index][0]
        points = tracklet.points.copy()
        points["time_s"] += start_s - tracklet.start_s
        tracklet = replace(tracklet, key=tracklet.key._replace(number=number), points=points)
        updates.append((tracklet.end_s, [Observation(tracklet, index, None)]))
    return sorted(updates, key=lambda update: update[0])


def schedule_as_recorded(site: MarketSite, track_indices: Iterable[int]) -> list[Update]:
    return schedule_tracks(site, ((index, site.ended_tracklets[index][0].start_s) for index in track_indices))


def group_tracks(site: MarketSite, camera: str | None = None) -> dict[int, list[int]]:
    """Return each person's tracks, in one camera or in all."""
    tracks = defaultdict(list)
    for index, track in enumerate(site.tracks):
        if camera in (None, track.camera):
            tracks[track.person].append(index)
    return tracks


def average(runs: Sequence[Scores]) -> Scores:
    return {name: float(np.mean([scores[name] for scores in runs])) for name in runs[0]}


def score_site(site: MarketSite, params: AssociationParams) -> Scores:
    """The whole recording frame by frame, with the share of right answers in each fifth of the confidence's range."""
    replay = Replay(site, params, has_confidences=True)
    scores = replay.run(site.updates)
    # An answer is right if its identity was first given to this person, unless it repeats a known person as new.
    first_people, first_tracks, rows = {}, {}, []
    for index, (identity, confidence) in replay.confidences.items():
        person = site.tracks[index].person
        is_first_sighting = first_tracks.setdefault(person, index) == index
        if identity is not None:
            is_right = first_people[identity] == person if identity in first_people else is_first_sighting
            first_people.setdefault(identity, person)
            rows.append((confidence, is_right))
    print_calibration(rows)
    return scores


def score_tracklets(site: MarketSite, params: AssociationParams) -> Scores:
    """The whole recording with one update for each track, which is several times as fast."""
    return Replay(site, params).run(schedule_as_recorded(site, site.ended_tracklets))


def score_start(site: MarketSite, params: AssociationParams) -> Scores:
    """The same for the first 100 minutes."""
    indices = [index for index in site.ended_tracklets if site.tracks[index].crops[0].time_s < 6000]
    return Replay(site, params).run(schedule_as_recorded(site, indices))


def score_windows(site: MarketSite, params: AssociationParams) -> Scores:
    """The mean over the recording's 10-minute windows, each frame by frame from an empty store."""
    windows = defaultdict(set)
    for index, track in enumerate(site.tracks):
        windows[track.crops[0].time_s // WINDOW_S].add(index)
    return average([Replay(site, params).run(select_updates(site, indices)) for indices in windows.values()])


def score_office(site: MarketSite, params: AssociationParams, run_count: int = 10) -> Scores:
    """20 people with at least 6 tracks each, which come in walks past three cameras at random times of a workday."""
    regulars = [indices for indices in group_tracks(site).values() if len(indices) >= 6]
    runs = []
    for seed in range(run_count):
        random, starts_s = np.random.default_rng(seed), []
        for person in random.choice(len(regulars), 20, replace=False):
            indices = random.permutation(regulars[person])
            for walk in np.split(indices, range(3, len(indices), 3)):
                times_s = random.uniform(0, WORKDAY_S) + random.uniform(15, 90, len(walk)).cumsum()
                starts_s += zip(walk.tolist(), times_s.tolist(), strict=True)
        runs.append(Replay(site, params).run(schedule_tracks(site, starts_s)))
    return average(runs)


def score_passers(site: MarketSite, params: AssociationParams, run_count: int = 10) -> Scores:
    """35 people who pass three cameras at random times within an hour, among 35 who pass one."""
    cameras = [group_tracks(site, camera) for camera in ("c1", "c3", "c6")]
    people = sorted(set(cameras[0]).intersection(*cameras))
    runs = []
    for seed in range(run_count):
        random = np.random.default_rng(seed)
        chosen = random.choice(people, 70, replace=False).tolist()
        journeys = [[int(random.choice(tracks[person])) for tracks in cameras] for person in chosen]
        indices = [*np.ravel(journeys[:35]).tolist(), *(journey[n % 3] for n, journey in enumerate(journeys[35:]))]
        replay = Replay(site, params)
        scores = replay.run(schedule_tracks(site, ((index, random.uniform(0, 3600)) for index in indices)))
        kept_count = sum(len({replay.final[index] for index in journey}) == 1 for journey in journeys[:35])
        runs.append(scores | {"kept_one_identity": kept_count})
    return average(runs)


def score_strangers(site: MarketSite, params: AssociationParams, run_count: int = 48) -> Scores:
    """Five strangers who pass one camera 10 s apart, as the first people at a site."""
    runs = []
    for seed in range(run_count):
        random, tracks = np.random.default_rng(seed), list(group_tracks(site, f"c{seed % 6 + 1}").values())
        indices = [int(random.choice(tracks[person])) for person in random.choice(len(tracks), 5, replace=False)]
        runs.append(Replay(site, params).run(schedule_tracks(site, zip(indices, range(0, 50, 10), strict=True))))
    return average(runs)


def score_search(site: MarketSite, params: AssociationParams) -> Scores:
    """A fifth of the people stay away. Each present person's query comes from a track that the site never saw."""
    random, people = np.random.default_rng(0), list(group_tracks(site).values())
    absent = [index for indices in people[::5] for index in indices]
    held_out = [int(random.choice(indices)) for n, indices in enumerate(people) if n % 5 and len(indices) > 1]
    replay = Replay(site, params)
    replay.run(schedule_as_recorded(site, site.ended_tracklets.keys() - {*absent, *held_out}))
    main_people = replay.list_main_people()

    def search(track_index: int) -> tuple[float, bool]:
        ((identity, confidence),) = replay.engine.search(random.choice(site.embeddings[track_index]), 1)
        return confidence, main_people[identity] == site.tracks[track_index].person

    present, strangers = (np.array([search(index) for index in indices]) for indices in (held_out, absent))
    print_calibration([*present, *strangers[random.choice(len(strangers), len(present), replace=False)]])
    return {
        "present_matched": 100 * np.mean((present[:, 0] >= MIN_MATCH_CONFIDENCE) * present[:, 1]),
        "present_first": 100 * np.mean(present[:, 1]),
        "present_nobody": 100 * np.mean(present[:, 0] < MIN_UNCERTAIN_CONFIDENCE),
        "strangers_matched": 100 * np.mean(strangers[:, 0] >= MIN_MATCH_CONFIDENCE),
        "strangers_nobody": 100 * np.mean(strangers[:, 0] < MIN_UNCERTAIN_CONFIDENCE),
    }


def print_calibration(rows: Sequence[tuple[float, bool]]) -> None:
    confidences, is_right = np.array(rows).T
    bins = np.digitize(confidences, CONFIDENCE_EDGES)
    for selected in (bins == index for index in np.unique(bins)):
        mean, share = confidences[selected].mean(), is_right[selected].mean()
        print(f"  {selected.sum():5} answers with a mean confidence of {mean:.2f}: {share:.2f} right")


CASES = {
    "start": score_start,
    "site": score_site,
    "tracklets": score_tracklets,
    "windows": score_windows,
    "office": score_office,
    "passers": score_passers,
    "strangers": score_strangers,
    "search": score_search,
}
