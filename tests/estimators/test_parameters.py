import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.common import blobs, discretized, each_estimator, ensemble, fit_proba, lie


@pytest.mark.parametrize(
    ("make", "name"),
    [
        (make, name)
        for make in (discretized, lie, ensemble)
        for name in make().get_params(deep=False)
    ],
)
@pytest.mark.parametrize("value", [-2000, float("nan"), {"a set"}, [[1], [2, 3]]], ids=repr)
def test_a_bad_value_is_shown_beside_the_allowed_ones(make, name, value):
    model = make().set_params(**{name: value})
    with pytest.raises(ValueError, match=f"The '{name}' parameter of .* must be .+; got") as error:
        model.fit(*blobs())
    assert str(error.value).endswith(f"got {value!r}.")


@each_estimator
@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"activation": "gelu"}, "one of 'identity', .*; got 'gelu'"),
        ({"hidden_layer_sizes": (4, 0)}, r"each item an integer >= 1; got \(4, 0\)"),
        ({"n_draws": True}, "an integer >= 1; got True"),
        ({"class_weight": {0: -1}}, "each value a number in"),
        ({"categorical_features": "colour"}, "a sequence"),
        ({"categorical_features": [0], "preprocessing": None}, "needs preprocessing='auto'"),
        ({"device": "cuda:77"}, "device='cuda:77' is not available"),
        ({"device": "gpu"}, "device='gpu' is not available"),
    ],
)
def test_messages(make, params, message):
    with pytest.raises(ValueError, match=message):
        make(**params).fit(*blobs())


@each_estimator
def test_numpy_values_act_as_python_ones(make):
    model = make(hidden_layer_sizes=np.array([8]), n_draws=np.int32(8), tol=np.float32(0))
    assert_array_equal(fit_proba(model, *blobs()), fit_proba(make(), *blobs()))


def test_narrow_numpy_integers_do_not_overflow():
    model = discretized(n_chains=np.uint8(2), n_draws=np.uint8(8))
    assert_array_equal(fit_proba(model, *blobs()), fit_proba(discretized(), *blobs()))


SAMPLED = {"n_chains": 4, "n_draws": 12}
CHANGES = SAMPLED | {
    "hidden_layer_sizes": (7,),
    "activation": "tanh",
    "n_bisections": 2,
    "prior_scale": 1.0,
    "approximation": "mean_map",
    "integration": "mean",
    "init": "random",
    "rank": 5,
    "n_history": 0,
    "max_iter": 1,
    "batch_size": 7,
    "tol": 10,
    "preprocessing": None,
    "categorical_features": [0],
    "column_kinds": {0: "ignored"},
    "class_weight": {0: 3},
    "random_state": 1,
}


@pytest.mark.parametrize("integration", ["sample", "sigma_points"])
def test_each_discretized_parameter_has_an_effect_where_it_applies(integration):
    def proba(**change):
        X, y = blobs()
        model = discretized(integration=integration, init="mode", max_iter=4).set_params(**change)
        return fit_proba(model, X.round(), y)

    assert set(discretized().get_params()) - set(CHANGES) == {"device", "verbose", "warm_start"}
    before = proba()
    idle = {name for name, value in CHANGES.items() if (proba(**{name: value}) == before).all()}
    if integration == "sample":
        # Whether chains need a second stage is chance, and their start is too short to stop early.
        assert idle - {"max_iter"} == {"tol"}
    else:
        assert idle == set(SAMPLED)
