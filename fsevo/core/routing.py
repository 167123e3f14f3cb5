"""Passes fit parameters to one estimator as scikit-learn's metadata routing would."""

from collections.abc import Mapping
from typing import Any

from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, get_routing_for_object


def make_router(owner: Any, estimator: Any, method: str = "fit") -> MetadataRouter:
    """Return a router from `owner.fit` to `method` of `estimator`."""
    mapping = MethodMapping().add(caller="fit", callee=method)
    return MetadataRouter(owner=owner).add(estimator=estimator, method_mapping=mapping)


def find_requested(estimator: Any, params: Mapping[str, Any], method: str = "fit") -> set[str]:
    return set(get_routing_for_object(estimator).consumes(method, params))


def route_params(estimator: Any, params: Mapping[str, Any], method: str = "fit") -> dict[str, Any]:
    """Return the `params` that `method` of `estimator` requests, under its own names for them."""
    requested = {name: params[name] for name in find_requested(estimator, params, method)}
    router = make_router("fsevo", estimator, method)
    return dict(router.route_params(caller="fit", params=requested)["estimator"][method])
