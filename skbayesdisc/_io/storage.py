"""Saving and loading fitted estimators, in the format that doc/format/ specifies."""

import os
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from skbayesdisc._estimators.discretized import (
    DiscretizedPosteriorMLPClassifier,
    DiscretizedPosteriorMLPRegressor,
)
from skbayesdisc._estimators.ensemble import PosteriorEnsembleClassifier, PosteriorEnsembleRegressor
from skbayesdisc._estimators.lie import LieGroupBayesClassifier, LieGroupBayesRegressor
from skbayesdisc._io import version_1
from skbayesdisc._io.archive import Packer, Unpacker
from skbayesdisc._io.checks import check_fit

_FORMAT = "skbayesdisc"
_VERSION = 2
_CODE = ("code_", "code_scales_", "codebook_")  # Together, several times the size of the code.
_CLASSES = {
    kind.__name__: kind
    for kind in (
        DiscretizedPosteriorMLPClassifier,
        DiscretizedPosteriorMLPRegressor,
        LieGroupBayesClassifier,
        LieGroupBayesRegressor,
        PosteriorEnsembleClassifier,
        PosteriorEnsembleRegressor,
    )
}
# What zipfile, json and NumPy raise on bad bytes, and our own code on a document's wrong shape.
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    ArithmeticError,
    AttributeError,
    EOFError,
    LookupError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
)


def save(
    estimator: BaseEstimator, path: str | os.PathLike[str], *, predict_only: bool = False
) -> None:
    """Write a fitted estimator to one file of arrays and JSON, without pickle.

    The write is atomic: after an error, whatever was at ``path`` is still there.

    Parameters
    ----------
    estimator : estimator
        Any of this package's estimators, fitted.
    path : str or path-like
        The file to create or replace. No suffix is added.
    predict_only : bool, default=False
        Leave out what training needs in order to go on, and the attributes about ``code_``, and
        compress the rest. With ``integration="code"``, little remains but the code and the encoder.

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
    packer, entry = Packer(), _describe(estimator, predict_only)
    check_is_fitted(estimator)
    document = {"format": _FORMAT, "version": _VERSION, "estimator": entry}
    packer.write(packer.pack(document), Path(path), compress=predict_only)


def load(path: str | os.PathLike[str]) -> Any:
    """Read an estimator that `save` wrote. No code from the file is run.

    Parameters
    ----------
    path : str or path-like
        The file.

    Returns
    -------
    estimator
        It predicts as the saved one did, on the CPU, and can go on training unless it was saved
        for prediction alone.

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
            unpacker = Unpacker(zipfile.ZipFile(file), os.fstat(file.fileno()).st_size)
            document = unpacker.document()
            if document["format"] != _FORMAT:
                raise ValueError(f"its format is {document['format']!r}")
            if document["version"] <= _VERSION:
                entry = unpacker.unpack(document["estimator"])
                model = _restore(version_1.migrate(entry) if document["version"] == 1 else entry)
                check_is_fitted(model)
                return model
        except _DAMAGE as error:
            raise ValueError(
                f"{path} is damaged or was not written by skbayesdisc.save: {error}"
            ) from error
    raise ValueError(
        f"{path} has format version {document['version']}, but this release reads up to version "
        f"{_VERSION}; upgrade skbayesdisc."
    )


def _describe(estimator: Any, predict_only: bool) -> dict[str, Any]:
    """Describe an estimator, fitted or not."""
    name = type(estimator).__name__
    if _CLASSES.get(name) is not type(estimator):
        advice = "Use joblib.dump" if hasattr(estimator, "fit") else "The path comes second"
        raise TypeError(f"save takes this package's own estimators; got a {name}. {advice}.")
    parameters = estimator.get_params(deep=False)
    template = parameters.pop("estimator", None)
    entry: dict[str, Any] = {"class": name, "parameters": parameters}
    if template is not None:
        entry["template"] = _describe(template, predict_only)
    if hasattr(estimator, "estimators_"):
        entry["members"] = [_describe(member, predict_only) for member in estimator.estimators_]
    elif estimator.__sklearn_is_fitted__():
        entry["attributes"] = _public(vars(estimator))
        entry["posterior"] = entry["attributes"].pop("posterior_")
        entry["checkpoint"] = None if predict_only else vars(estimator).get("_checkpoint")
        if predict_only:
            entry["attributes"] = {k: v for k, v in entry["attributes"].items() if k not in _CODE}
    return entry


def _restore(entry: dict[str, Any]) -> Any:
    """Undo `_describe`."""
    estimator: Any = _CLASSES[entry["class"]](**entry["parameters"])
    if "template" in entry:
        estimator.estimator = _restore(entry["template"])
    if "members" in entry:
        estimator.estimators_ = list(map(_restore, entry["members"]))
    if "posterior" in entry:
        vars(estimator).update(_public(entry["attributes"]))
        estimator.posterior_ = entry["posterior"]
        if entry["checkpoint"] is not None:
            estimator._checkpoint = entry["checkpoint"]
        check_fit(entry["posterior"], entry["checkpoint"] or {}, entry["attributes"])
    return estimator


def _public(attributes: Mapping[str, Any]) -> dict[str, Any]:
    """Keep the fitted attributes, by scikit-learn's naming convention."""
    return {k: v for k, v in attributes.items() if k.endswith("_") and not k.startswith("_")}
