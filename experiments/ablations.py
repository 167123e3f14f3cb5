"""Variants of the default recipe, each with one component changed."""

from fsevo import plugin


def make_ablations():
    """Return the selector's settings for each variant, by label."""
    changes = {
        "no `pull`": {"fitness": plugin("fitness", "margin", pull=0.0)},
        "no `doubt`": {"fitness": plugin("fitness", "margin", doubt=0.0)},
        "no `backing`": {"fitness": plugin("fitness", "margin", backing=0.0)},
        "random search": {"algorithm": "random"},
    }
    return {
        "the default": {},
        "always linear": {"decision": plugin("decision", "validated", threshold=float("inf"))},
        "always evolutionary": {"decision": "fittest"},
        **{label: {"decision": "validated", **change} for label, change in changes.items()},
    }
