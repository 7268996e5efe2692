"""Independent runs of one estimator, in blocks spread over joblib's workers."""

from __future__ import annotations

import copy
import math
import warnings
from functools import partial
from itertools import chain
from typing import Any, ClassVar, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from sklearn.base import MetaEstimatorMixin, clone
from sklearn.utils import Tags, check_random_state, gen_even_slices, get_tags
from sklearn.utils.metadata_routing import MetadataRequest
from sklearn.utils.parallel import Parallel, delayed

from skbayesdisc._estimators import parameters as rules
from skbayesdisc._estimators.base import PosteriorEstimator
from skbayesdisc._estimators.classifier import NetworkClassifier, PosteriorClassifier
from skbayesdisc._estimators.discretized import (
    DiscretizedPosteriorMLPClassifier,
    DiscretizedPosteriorMLPRegressor,
)
from skbayesdisc._estimators.regressor import NetworkRegressor, PosteriorRegressor
from skbayesdisc._estimators.single import NetworkEstimator, Task
from skbayesdisc._inference.driver import infer
from skbayesdisc._posterior import Posterior
from skbayesdisc._tables.table import Table


class PosteriorEnsemble(MetaEstimatorMixin, PosteriorEstimator):
    """The mixture of independent runs' posteriors, whatever the labels are."""

    estimators_: list[NetworkEstimator]

    _default: ClassVar[type[NetworkEstimator]]
    _rules: ClassVar[dict[str, rules.Rule]] = {
        "n_estimators": rules.integer(1),
        "n_jobs": rules.NONE | rules.integer(1) | rules.integer(-1024, -1),
        "random_state": rules.RANDOM_STATE,
        "verbose": rules.VERBOSE,
        "warm_start": rules.BOOLEAN,
    }

    def __init__(
        self,
        estimator: NetworkEstimator | None = None,
        *,
        n_estimators: int = 4,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
        verbose: int = 0,
        warm_start: bool = False,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.warm_start = warm_start

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = get_tags(self._template()).input_tags.allow_nan
        return tags

    def get_metadata_routing(self) -> MetadataRequest:
        """Say which metadata the ensemble takes.

        Unless ``set_fit_request`` was called on the ensemble itself, it requests
        ``sample_weight`` as its ``estimator`` does.

        Returns
        -------
        MetadataRequest
            The requests, for scikit-learn's routers.
        """
        request = super().get_metadata_routing()
        if request.fit.requests["sample_weight"] is None:
            inherited = self._template().get_metadata_routing().fit.requests["sample_weight"]
            request.fit.add_request(param="sample_weight", alias=inherited)
        return request

    def set_params(self, **params: Any) -> Self:
        """Set parameters; nested ones reach the default estimator too.

        Parameters
        ----------
        **params : dict
            Values by name, such as ``n_estimators`` or ``estimator__rank``.

        Returns
        -------
        self
            The estimator.
        """
        nested = any(name.startswith("estimator__") for name in params)
        if nested and params.get("estimator", self.estimator) is None:
            params["estimator"] = self._default()
        return super().set_params(**params)

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train the members.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)
            Training rows, as the members take them.
        y : array-like of shape (n_samples,)
            Their labels.
        sample_weight : array-like of shape (n_samples,), default=None
            How many rows each row counts as, in every member.

        Returns
        -------
        self
            The fitted ensemble. After an error it is as it was before the call.
        """
        rules.check_parameters(self, self._rules)
        kept = self.estimators_ if self.warm_start and self.__sklearn_is_fitted__() else []
        template = clone(self._template())
        template._check_parameters()
        if kept:
            self._check_growth(kept, template)
            template = copy.copy(kept[0])  # It lends the new members its labels and encoder.
            template._checkpoint = {}
        task = template._prepare(X, y, sample_weight, reset=not kept)
        seeds = check_random_state(self.random_state).randint(2**31, size=self.n_estimators)
        new = [copy.copy(template).set_params(random_state=int(s)) for s in seeds[len(kept) :]]
        if new:
            self._train(new, task)
        else:
            warnings.warn(
                "Warm-start fitting without increasing n_estimators fits no new member, so these "
                "rows are not used.",
                stacklevel=2,
            )
        self.estimators_ = kept + new
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "estimators_")

    @property
    def posterior_(self) -> Posterior:  # type: ignore[override]
        """The mixture of the members' posteriors, as they are now."""
        return Posterior.mixture([member.posterior_ for member in self.estimators_])

    @property
    def feature_importances_(self) -> np.ndarray:
        """The mean of the members' importances, if they have them."""
        return np.mean([member.feature_importances_ for member in self.estimators_], axis=0)

    @property
    def n_features_in_(self) -> int:
        """The number of columns seen in fit."""
        return self.estimators_[0].n_features_in_

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The columns' names, if all were strings."""
        return self.estimators_[0].feature_names_in_

    def _template(self) -> NetworkEstimator:
        return self._default() if self.estimator is None else self.estimator

    def _check_growth(self, kept: list[NetworkEstimator], template: NetworkEstimator) -> None:
        """Refuse a warm start that would drop members or mix different estimators."""
        if self.n_estimators < len(kept):
            raise ValueError(
                f"n_estimators={self.n_estimators} is below the {len(kept)} members already "
                "fitted; raise it or set warm_start=False."
            )
        old, new = kept[0].get_params(), template.get_params()
        changed = [
            name
            for name in new
            if name != "random_state" and not np.array_equal(old.get(name), new[name])
        ]
        if changed:
            raise ValueError(
                f"warm_start adds members like those already fitted, but the estimator's {changed} "
                "changed; set warm_start=False."
            )

    def _train(self, members: list[NetworkEstimator], task: Task) -> None:
        """Fit copies of one prepared estimator, each block on one thread and its first seed."""
        first = members[0]
        inference, seeds = first._inference(), [member._seed() for member in members]
        # Blocks depend on the members alone, never on the workers. An even number keeps two busy.
        n_blocks = 2 * math.ceil(len(members) / inference.block_size(task.problem) / 2)
        on_cpu = torch.device(first.device).type == "cpu"
        blocks = [seeds[part] for part in gen_even_slices(len(seeds), n_blocks if on_cpu else 1)]
        run = partial(delayed(infer), inference, task.problem, device=first.device, threads=False)
        with first._advice_on_failure():
            results = Parallel(n_jobs=self.n_jobs, verbose=self.verbose)(
                run([{}] * len(block), seed=block[0]) for block in blocks
            )
        for member, result, seed in zip(members, chain(*results), seeds, strict=True):
            member._adopt(task, result, seed)


class PosteriorEnsembleClassifier(PosteriorEnsemble, PosteriorClassifier):
    """Average the probabilities of independent runs of one estimator.

    The members are divided into blocks. joblib spreads the blocks over its workers, and a block's
    members train together as one tensor axis. On a GPU all members form one block.

    Parameters
    ----------
    estimator : DiscretizedPosteriorMLPClassifier or LieGroupBayesClassifier, default=None
        What to run; None means ``DiscretizedPosteriorMLPClassifier()``. Its ``random_state`` is
        replaced, member by member.
    n_estimators : int, default=4
        The number of runs.
    n_jobs : int, default=None
        The number of joblib workers. The result does not depend on it: the blocks are the same for
        any value, and each computes on one thread.
    random_state : int, RandomState or None, default=None
        The source of the members' seeds.
    verbose : int, default=0
        How much joblib reports on the blocks' progress.
    warm_start : bool, default=False
        Keep the members of the last fit, with their encoding of the columns, and add new ones up
        to ``n_estimators``.

    Attributes
    ----------
    estimators_ : list of estimators
        The fitted members; each works alone.
    classes_ : ndarray of shape (n_classes,)
        The labels.
    feature_importances_ : ndarray of shape (n_features,)
        The mean of the members', if they have them.
    column_kinds_ : ndarray of shape (n_features,)
        What each column was taken for.
    n_features_in_ : int
        The number of columns seen in fit.
    feature_names_in_ : ndarray of shape (n_features,)
        The columns' names, if all were strings.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from skbayesdisc import PosteriorEnsembleClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> ensemble = PosteriorEnsembleClassifier(n_estimators=2, random_state=0).fit(X, y)
    >>> ensemble.predict(X[[0, 60, 120]])
    array([0, 1, 2])
    """

    _default = DiscretizedPosteriorMLPClassifier
    _rules: ClassVar[dict[str, rules.Rule]] = PosteriorEnsemble._rules | {
        "estimator": rules.NONE
        | rules.instance_of(
            NetworkClassifier, "a DiscretizedPosteriorMLPClassifier or a LieGroupBayesClassifier"
        )
    }

    @property
    def classes_(self) -> np.ndarray:  # type: ignore[override]
        """The labels."""
        return self.estimators_[0].classes_

    def _check_table(self, X: ArrayLike) -> Table:
        table = super()._check_table(X)
        if not all(np.array_equal(member.classes_, self.classes_) for member in self.estimators_):
            raise ValueError("One of estimators_ has been fitted again, to other classes.")
        return table


class PosteriorEnsembleRegressor(PosteriorEnsemble, PosteriorRegressor):
    """Mix the predictive distributions of independent runs of one regressor.

    It has the parameters and attributes of `PosteriorEnsembleClassifier`, but for ``classes_``.
    Its ``estimator`` is a `DiscretizedPosteriorMLPRegressor`, by default, or a
    `LieGroupBayesRegressor`.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from skbayesdisc import PosteriorEnsembleRegressor
    >>> X, y = load_diabetes(return_X_y=True)
    >>> ensemble = PosteriorEnsembleRegressor(n_estimators=2, random_state=0).fit(X[:100], y[:100])
    >>> ensemble.predict_quantiles(X[100:], [0.1, 0.5, 0.9]).shape
    (342, 3)
    """

    _default = DiscretizedPosteriorMLPRegressor
    _rules: ClassVar[dict[str, rules.Rule]] = PosteriorEnsemble._rules | {
        "estimator": rules.NONE
        | rules.instance_of(
            NetworkRegressor, "a DiscretizedPosteriorMLPRegressor or a LieGroupBayesRegressor"
        )
    }
