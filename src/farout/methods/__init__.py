"""The methods, one file each. A new one needs that file and a line here."""

from functools import lru_cache
from importlib import import_module
from typing import TYPE_CHECKING

from farout.core.errors import FaroutError, unknown

if TYPE_CHECKING:
    from farout.methods.method import Method

# Name to class. The module is the name with underscores, imported on first use.
REGISTRY = {
    "auto": "Auto",
    "zscore": "ZScore",
    "iqr": "IQR",
    "mad": "MAD",
    "adjusted": "Adjusted",
    "percentile": "Percentile",
    "grubbs": "Grubbs",
    "esd": "ESD",
    "regression": "Regression",
    "robust-regression": "RobustRegression",
    "kmeans": "KMeans",
    "mahalanobis": "Mahalanobis",
    "knn": "KNN",
    "lof": "LOF",
    "forest": "Forest",
    "ensemble": "Ensemble",
    "context": "Context",
}


def method_class(name: str) -> "type[Method]":
    if name not in REGISTRY:
        raise unknown("method", name, REGISTRY)
    module = import_module(f"{__name__}.{name.replace('-', '_')}")
    return getattr(module, REGISTRY[name])


def resolve(method: "str | Method | type[Method]") -> "Method":
    """A method from `NAME[:key=value,...]`, from its class, or as it is."""
    from farout.methods.method import Method

    if isinstance(method, Method):
        return method
    if isinstance(method, type) and issubclass(method, Method):
        return method()
    if not isinstance(method, str):
        raise FaroutError(f'{method!r} is not a method; give a name such as "iqr", or fo.IQR()')
    return _parsed(method)


@lru_cache(256)
def _parsed(method: str) -> "Method":
    name, _, rest = method.partition(":")
    settings: dict[str, str] = {}
    for pair in filter(str.strip, rest.split(",")):
        key, equals, value = (part.strip().lower() for part in pair.partition("="))
        if not equals or key in settings:
            raise FaroutError(f'cannot read "{pair}" in "{method}"; write each once, as key=value')
        settings[key] = value
    return method_class(name.strip().lower()).from_text(settings)
