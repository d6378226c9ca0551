"""Checks a bundle's pair metrics against the config's cameras."""

from reid_plugin.config import SiteConfig
from reid_plugin.errors import UserError
from reid_plugin.outputs.names import note_on_names
from reid_plugin.vision.describer import comparison


def check_pairs(config: SiteConfig) -> str:
    metrics = comparison(config).metrics
    if metrics is None:
        return "none in the bundle, so people are compared by cosine"
    if not metrics.cameras:
        return "one metric for any cameras"
    note = note_on_names(metrics, config.cameras)
    if note and not any(map(metrics.knows, config.cameras)):
        raise UserError(note)
    found = f"cameras {len(metrics.cameras)}, pairs with a metric of their own {len(metrics.own_pairs)}"
    return f"{found}. {note}" if note else found
