"""Saving and loading fitted estimators, in the format that doc/saving.rst specifies."""

import json
import os
import zipfile
import zlib
from collections.abc import Callable, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from skbayesdisc._estimators.discretized import DiscretizedPosteriorMLPClassifier
from skbayesdisc._estimators.ensemble import PosteriorEnsembleClassifier
from skbayesdisc._estimators.lie import LieGroupBayesClassifier
from skbayesdisc._estimators.single import NetworkClassifier
from skbayesdisc._io.archive import DOCUMENT, Packer, Unpacker
from skbayesdisc._model.network import Network
from skbayesdisc._tables.encoder import Encoder
from skbayesdisc._tables.schema import Schema

_FORMAT = "skbayesdisc"
_VERSION = 1
_CLASSES = {
    kind.__name__: kind
    for kind in (
        DiscretizedPosteriorMLPClassifier,
        LieGroupBayesClassifier,
        PosteriorEnsembleClassifier,
    )
}
# What zipfile, json and NumPy raise on bad bytes, and our own code on a document's wrong shape.
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    AttributeError,
    EOFError,
    LookupError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
)


def save(estimator: BaseEstimator, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator to one file of arrays and JSON, without pickle.

    The write is atomic: after an error, whatever was at ``path`` is still there.

    Parameters
    ----------
    estimator : estimator
        Any of this package's three estimators, fitted.
    path : str or path-like
        The file to create or replace. No suffix is added.

    See Also
    --------
    load : Read the file.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> from sklearn.datasets import load_iris
    >>> from skbayesdisc import LieGroupBayesClassifier, load, save
    >>> X, y = load_iris(return_X_y=True)
    >>> model = LieGroupBayesClassifier(random_state=0).fit(X, y)
    >>> with TemporaryDirectory() as folder:
    ...     save(model, Path(folder, "iris.zip"))
    ...     loaded = load(Path(folder, "iris.zip"))
    >>> bool((loaded.predict_proba(X) == model.predict_proba(X)).all())
    True
    """
    packer = Packer()
    record = _record(estimator, packer.pack)
    check_is_fitted(estimator)
    packer.write({"format": _FORMAT, "version": _VERSION, "estimator": record}, Path(path))


def load(path: str | os.PathLike[str]) -> Any:
    """Read an estimator that `save` wrote. No code from the file is run.

    Parameters
    ----------
    path : str or path-like
        The file.

    Returns
    -------
    estimator
        It predicts as the saved one did, on the CPU, and can go on training.

    Raises
    ------
    ValueError
        If the file is damaged, is of another kind, or needs a newer skbayesdisc.

    See Also
    --------
    save : Write the file; it has an example.
    """
    with open(path, "rb") as file:
        try:
            archive = zipfile.ZipFile(file)
            document = json.loads(archive.read(DOCUMENT))
            if document["format"] != _FORMAT:
                raise ValueError(f"its format is {document['format']!r}")
            if document["version"] <= _VERSION:
                return _restore(document["estimator"], Unpacker(archive).unpack)
        except _DAMAGE as error:
            raise ValueError(
                f"{path} is damaged or was not written by skbayesdisc.save: {error}"
            ) from error
    raise ValueError(
        f"{path} has format version {document['version']}, but this release reads up to version "
        f"{_VERSION}; upgrade skbayesdisc."
    )


def _record(estimator: Any, pack: Callable[[Any], Any]) -> dict[str, Any]:
    """Describe an estimator, fitted or not."""
    name = type(estimator).__name__
    if _CLASSES.get(name) is not type(estimator):
        raise TypeError(f"save takes a {' or '.join(_CLASSES)}; got a {name}. Use joblib.dump.")
    parameters = estimator.get_params(deep=False)
    template = parameters.pop("estimator", None)
    record: dict[str, Any] = {"class": name, "parameters": _map(pack, parameters)}
    if template is not None:
        record["template"] = _record(template, pack)
    if hasattr(estimator, "estimators_"):
        record["members"] = [_record(member, pack) for member in estimator.estimators_]
    elif estimator.__sklearn_is_fitted__():
        record["fit"] = _record_fit(estimator, pack)
    return record


def _record_fit(estimator: NetworkClassifier, pack: Callable[[Any], Any]) -> dict[str, Any]:
    encoder, network = estimator._encoder, estimator._network
    return {
        "attributes": _map(pack, _public(vars(estimator))),
        "levels": list(estimator._schema.levels.items()),
        "encoder": encoder and {f.name: pack(getattr(encoder, f.name)) for f in fields(encoder)},
        "network": {"sizes": network.sizes, "activation": network.activation},
        "draws": pack(estimator._draws),
        "state": _map(pack, estimator._state),
    }


def _restore(record: dict[str, Any], unpack: Callable[[Any], Any]) -> Any:
    estimator: Any = _CLASSES[record["class"]](**_map(unpack, record["parameters"]))
    if "template" in record:
        estimator.estimator = _restore(record["template"], unpack)
    if "members" in record:
        estimator.estimators_ = [_restore(member, unpack) for member in record["members"]]
    if "fit" in record:
        _restore_fit(estimator, record["fit"], unpack)
    return estimator


def _restore_fit(
    estimator: NetworkClassifier, fit: dict[str, Any], unpack: Callable[[Any], Any]
) -> None:
    estimator.__dict__.update(_map(unpack, _public(fit["attributes"])))
    estimator._schema = Schema(estimator.n_features_in_, dict(fit["levels"]))
    estimator._encoder = fit["encoder"] and Encoder(**_map(unpack, fit["encoder"]))
    estimator._network = Network(tuple(fit["network"]["sizes"]), fit["network"]["activation"])
    estimator._draws = unpack(fit["draws"])
    estimator._state = _map(unpack, fit["state"])
    if estimator._draws.shape[1:] != (estimator._network.n_parameters,):
        raise ValueError("its draws do not fit its network")


def _public(attributes: Mapping[str, Any]) -> dict[str, Any]:
    """Keep the fitted attributes, by scikit-learn's naming convention."""
    return {k: v for k, v in attributes.items() if k.endswith("_") and not k.startswith("_")}


def _map(convert: Callable[[Any], Any], values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: convert(value) for name, value in values.items()}
