"""A Bayesian network sampled by NumPyro's NUTS: the strongest peer on small tables."""

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from numpyro import distributions, infer
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin

N_HIDDEN = 32


def _layer(name: str, inputs: jax.Array, width: int) -> jax.Array:
    fan_in = inputs.shape[1]
    normal = distributions.Normal()
    scale = numpyro.sample(f"{name}_scale", distributions.LogNormal(0.5, 1.0))
    weight = numpyro.sample(f"{name}_weight", normal.expand((fan_in, width)))
    bias = numpyro.sample(f"{name}_bias", normal.expand((width,)))
    return inputs @ weight * (scale / np.sqrt(fan_in)) + bias


def _logits(X: jax.Array, n_classes: int) -> jax.Array:
    return _layer("output", jax.nn.relu(_layer("hidden", X, N_HIDDEN)), n_classes)


def _model(X: jax.Array, y: jax.Array, n_classes: int) -> None:
    numpyro.sample("y", distributions.Categorical(logits=_logits(X, n_classes)), obs=y)


class NUTSClassifier(ClassifierMixin, BaseEstimator):
    """32 ReLU units, a log-normal scale a layer, 300 warm-up and 300 kept draws."""

    def fit(self, X: np.ndarray, y: np.ndarray) -> "NUTSClassifier":
        """Run one chain."""
        jax.clear_caches()  # Each fit compiles, as a user's does, and memory stays bounded.
        self.classes_, labels = np.unique(y, return_inverse=True)
        kernel = infer.NUTS(_model, max_tree_depth=7)
        chain = infer.MCMC(kernel, num_warmup=300, num_samples=300, progress_bar=False)
        chain.run(jax.random.PRNGKey(0), jnp.asarray(X), jnp.asarray(labels), len(self.classes_))
        self.draws_ = chain.get_samples()
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        """Average the draws' probabilities."""

        def logits(draw: dict[str, jax.Array]) -> jax.Array:
            return numpyro.handlers.substitute(_logits, draw)(jnp.asarray(X), len(self.classes_))

        return softmax(np.asarray(jax.vmap(logits)(self.draws_), float), axis=2).mean(axis=0)
