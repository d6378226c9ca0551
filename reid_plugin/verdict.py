"""The three answers of a search, and the confidences that separate them."""

from typing import Literal

Verdict = Literal["match", "uncertain", "nobody"]

MIN_MATCH_CONFIDENCE = 0.75
"""The probability from which the top identity is the answer."""
MIN_UNCERTAIN_CONFIDENCE = 0.1
"""The probability from which the top identity is worth a person's review."""


def decide_verdict(top_confidence: float) -> Verdict:
    """Return the verdict for the confidence of a search's likeliest identity, which is 0 if there is none."""
    if top_confidence >= MIN_MATCH_CONFIDENCE:
        return "match"
    return "uncertain" if top_confidence >= MIN_UNCERTAIN_CONFIDENCE else "nobody"
