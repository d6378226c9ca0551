"""The store's keys. Every script gets these names as well."""

HEAD = "reid:head"
COMMITS = "reid:commits"
AUDIT = "reid:audit"
ERASURE = "reid:erasure:"
"""With a token: how many tracklets that erasure took, for a day."""

TRACKLETS = "reid:tracklets"
LABELS = "reid:tracklets:labels"
"""What the indexes need of each tracklet: its start, and its camera and identity, or else its earlier answers."""
BY_REVISION = "reid:tracklets:by-revision"
BY_AGE = "reid:tracklets:by-age"
BY_NAME = "reid:tracklets:by-name"
BY_ANSWER = "reid:tracklets:by-answer"

IDENTITIES = "reid:identities"
RECENT = "reid:identities:by-end"
SEEN = "reid:identities:by-camera:"
"""With a camera: how many of its tracklets each identity has."""
SPANS = "reid:spans:"
"""With an identity: its tracklets, by their end."""

ALIASES = "reid:aliases"
ALIASES_BY_HEIR = "reid:aliases:by-heir"
ALIASES_BY_AGE = "reid:aliases:by-age"

RECORDINGS = "reid:recordings"
DIGESTS = "reid:recordings:digests"
RECORDINGS_BY_AGE = "reid:recordings:by-age"

EVENTS = "reid:events"
"""A sorted set, and not a stream, which keeps the bytes of a deleted entry."""
EVENTS_BY_SUBJECT = "reid:events:by-subject"
