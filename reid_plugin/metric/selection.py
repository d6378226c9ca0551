"""Chooses the site's recipe: each step is kept only if it helps people whom the fit has not seen."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

from reid_plugin.metric.reports import Step
from reid_plugin.metric.site import Recipe, SiteFit
from reid_plugin.metric.validation import Outcome
from reid_plugin.metric.views import Views

RIDGES = (0.1, 0.3, 1.0, 3.0, 10.0)
JIRW_SHARES = (0.8,)
SURE_ERRORS = 1.0


def choose_recipe(
    folds: Sequence[tuple[SiteFit, Views]], on_step: Callable[[str], None]
) -> tuple[Recipe, tuple[Step, ...]]:
    """JIRW is tried last, although it is applied earlier: what it drops, whitening could have used."""

    @cache
    def outcome(recipe: Recipe) -> Outcome:
        return Outcome.total([Outcome.of(held.likeness(fit.whitened(recipe).space), held) for fit, held in folds])

    recipe, steps = Recipe(), []

    def attempt(name: str, options: dict[Recipe, str]) -> None:
        nonlocal recipe
        on_step(f"Trying {name}")
        best = max(options, key=lambda option: outcome(option).accuracy.map)
        helps = outcome(best).beats(outcome(recipe), SURE_ERRORS)
        gain = outcome(best).accuracy.map - outcome(recipe).accuracy.map
        steps.append(Step(name, options[best] if helps else None, gain))
        recipe = best if helps else recipe

    attempt("camera means", {replace(recipe, camera_means=True): "removed"})
    attempt("whitening", {replace(recipe, ridge=ridge): f"ridge {ridge:g}" for ridge in RIDGES})
    attempt("rescaling", {replace(recipe, ridge=ridge, rescaling=True): f"ridge {ridge:g}" for ridge in RIDGES})
    attempt("JIRW", {replace(recipe, jirw=share): f"keeps {share:.0%}" for share in JIRW_SHARES})
    return recipe, tuple(steps)
