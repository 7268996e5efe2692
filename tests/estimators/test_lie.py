import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.datasets import load_digits, make_classification
from sklearn.metrics import log_loss
from sklearn.utils.estimator_checks import parametrize_with_checks

from skbayesdisc import LieGroupBayesClassifier, LieGroupBayesRegressor, PosteriorEnsembleClassifier
from skbayesdisc._inference.lie import GROUPS
from tests.common import blobs, fit_proba, lie
from tests.reference.lie import variational_softmax

every_group = pytest.mark.parametrize("group", GROUPS)
sequential_groups = pytest.mark.parametrize("group", ["affine", "natural"])


@parametrize_with_checks(
    [LieGroupBayesClassifier()]
    + [lie(group=group, prior_scale=4, max_iter=30) for group in GROUPS if group != "affine"]
)
def test_check_estimator(estimator, check):
    check(estimator)


@pytest.fixture(scope="module")
def digits():
    X, y = load_digits(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(y))
    return X[order[:1000]], y[order[:1000]], X[order[1000:]], y[order[1000:]]


@pytest.mark.parametrize(
    "params",
    [
        {"group": group, "base_distribution": base}
        for group, kind in GROUPS.items()
        for base in kind.bases
    ]
    + [{"group": "multiplicative", "signs": signs} for signs in ("weight", "node")],
    ids=lambda params: "-".join(params.values()),
)
def test_every_family_learns_digits(params, digits):
    X, y, X_test, y_test = digits
    model = LieGroupBayesClassifier(prior_scale=4.5, random_state=0, **params).fit(X, y)
    assert model.score(X_test, y_test) > 0.94
    assert log_loss(y_test, model.predict_proba(X_test)) < 0.25


@pytest.mark.simulation
@every_group
@pytest.mark.parametrize(("n_rows", "max_iter"), [(50, "auto"), (20_000, 2)])
def test_automatic_settings_train_on_few_rows_and_on_many(group, n_rows, max_iter):
    X, y = make_classification(
        n_rows + 1000, 5, n_clusters_per_class=1, class_sep=2, flip_y=0, random_state=0
    )
    model = LieGroupBayesClassifier(group=group, max_iter=max_iter, random_state=0)
    assert log_loss(y[:1000], model.fit(X[1000:], y[1000:]).predict_proba(X[:1000])) < 0.2


@sequential_groups
@pytest.mark.parametrize(
    ("n_rows", "row_weight", "batch_size"), [(30, 1, 30), (30, 1, 10), (24, 20, 24), (600, 1, 100)]
)
def test_temperature_one_is_variational_bayes(group, n_rows, row_weight, batch_size):
    X, y = blobs(n_rows, n_classes=2, n_columns=2, distance=1)
    weights = np.full(n_rows, row_weight)
    model = LieGroupBayesClassifier(
        (),
        group=group,
        temperature=1,
        prior_scale=2,
        n_mc_samples=32,
        max_iter=1000 * batch_size // n_rows,
        batch_size=batch_size,
        tol=0,
        n_draws=3000,
        preprocessing=None,
        random_state=0,
    ).fit(X, y, weights)
    draws = np.column_stack([model.coef_draws_[0][..., 1], model.intercept_draws_[0][:, 1]])

    mean, deviation = variational_softmax(X, y, weights, prior_deviation=2 / np.sqrt(2))
    # Adding the same to both classes' weights changes no probability, so that settles slowly.
    other = np.append(model.coef_draws_[0][..., 0].mean(0), model.intercept_draws_[0][:, 0].mean())
    assert_allclose(((draws.mean(0) - other) / 2 - mean) / deviation, 0, atol=0.15)
    assert_allclose(draws.std(0), deviation, rtol=0.08)


def test_temperature_one_gives_a_magnitude_that_no_row_informs_the_priors_mean_square():
    X, y = blobs(n_columns=3)
    X[:, 0] = 0
    model = lie(group="multiplicative", signs="weight", temperature=1, prior_scale=3)
    model.set_params(max_iter=600, n_draws=1000, preprocessing=None).fit(X, y)
    assert np.mean(model.coef_draws_[0][:, 0] ** 2) == pytest.approx(3**2 / 3, rel=0.05)


def test_stiefel_draws_are_orthogonal():
    model = lie(group="stiefel", hidden_layer_sizes=(6, 4)).fit(*blobs())
    widening, narrowing, _ = model.coef_draws_
    for gram in (widening @ widening.swapaxes(1, 2), narrowing.swapaxes(1, 2) @ narrowing):
        assert_allclose(gram * (1 - np.eye(len(gram[0]))), 0, atol=1e-5 * gram.max())


def test_partial_fit_refuses_balanced_class_weights():
    with pytest.raises(ValueError, match="class_weight='balanced'"):
        lie(class_weight="balanced").partial_fit(*blobs())


@every_group
def test_warm_start_goes_on_from_the_last_fit(group):
    model = lie(group=group, warm_start=True).fit(*blobs())
    first = model.loss_curve_
    assert np.mean(model.fit(*blobs()).loss_curve_[:3]) < np.mean(first[:3]) / 2


def test_warm_start_does_not_count_the_rows_twice():
    X, y = blobs(n_classes=2, distance=0.5)
    model = lie(hidden_layer_sizes=(), max_iter=600, n_mc_samples=8, n_draws=1000, warm_start=True)
    model.set_params(prior_scale=3, preprocessing=None)
    once = model.fit(X, y).coef_draws_[0].std(0)
    assert_allclose(model.fit(X, y).coef_draws_[0].std(0), once, rtol=0.15)


@pytest.mark.parametrize(
    "change", [{"group": "additive"}, {"signs": "node"}, {"base_distribution": "gamma"}]
)
def test_training_cannot_go_on_in_another_family(change):
    model = lie(group="multiplicative").fit(*blobs()).set_params(**change)
    with pytest.raises(ValueError, match="began with group='multiplicative', base_distribution="):
        model.partial_fit(*blobs())


@pytest.mark.parametrize(
    ("group", "base"), [("affine", "gamma"), ("multiplicative", "gaussian"), ("natural", "cauchy")]
)
def test_a_senseless_pair_is_refused_with_those_that_make_sense(group, base):
    with pytest.raises(
        ValueError, match=f"'{group}'.*'{base}'.*'multiplicative' with .*'rayleigh'"
    ):
        lie(group=group, base_distribution=base).fit(*blobs())


@every_group
def test_a_diverging_run_names_the_rate(group):
    with pytest.raises(ValueError, match="learning_rate"):
        lie(group=group, learning_rate=1e6).fit(*blobs(distance=0.5))


CHANGES = {
    "hidden_layer_sizes": (8, 4),
    "activation": "tanh",
    "noise_scale": 0.11,
    "prior_scale": 0.5,
    "learning_rate": 0.01,
    "momentum": 0.5,
    "n_mc_samples": 2,
    "max_iter": 5,
    "batch_size": 16,
    "n_draws": 3,
    "preprocessing": None,
    "categorical_features": [0],
    "column_kinds": {0: "ignored"},
    "class_weight": {0: 5},
    "random_state": 1,
}
WHERE_THEY_APPLY = [
    ("base_distribution", "laplace", ["affine", "additive"]),
    ("base_distribution", "rayleigh", ["multiplicative"]),
    ("signs", "node", ["multiplicative"]),
    ("temperature", 1, ["affine", "multiplicative", "natural"]),
]


def has_effect(group, **change):
    X, y = blobs()
    X = X.round()
    usual = fit_proba(lie(group=group, max_iter=10), X, y)
    return (
        abs(fit_proba(lie(group=group, max_iter=10).set_params(**change), X, y) - usual).max()
        > 1e-4
    )


@every_group
@pytest.mark.parametrize("name", CHANGES)
def test_a_parameter_has_an_effect(group, name):
    assert has_effect(group, **{name: CHANGES[name]})


@pytest.mark.parametrize(("name", "value", "groups"), WHERE_THEY_APPLY)
def test_a_parameter_has_an_effect_only_where_it_applies(name, value, groups):
    tried = groups if name == "base_distribution" else GROUPS
    assert [group for group in tried if has_effect(group, **{name: value})] == groups


def test_every_parameter_has_a_test_of_its_effect():
    on_their_own = {"group", "tol", "verbose", "warm_start", "device"}
    tested = {*CHANGES, *(name for name, *_ in WHERE_THEY_APPLY), *on_their_own}
    assert tested == set(lie().get_params())


def test_no_two_groups_give_the_same_model():
    assert len({fit_proba(lie(group=group), *blobs()).tobytes() for group in GROUPS}) == len(GROUPS)


def test_tol_ends_a_run_early():
    assert lie(max_iter=1000, tol=0).fit(*blobs()).n_iter_ == 1000
    model = lie(max_iter=1000, tol=0.2).fit(*blobs())
    assert len(model.loss_curve_) == model.n_iter_ < 500


def test_verbose_shows_progress_and_changes_nothing(capsys):
    quiet = fit_proba(lie(max_iter=40), *blobs())
    assert capsys.readouterr() == ("", "")
    assert_array_equal(fit_proba(lie(max_iter=40, verbose=1), *blobs()), quiet)
    assert "40/40" in capsys.readouterr().err


def test_loss_curve_is_the_mean_log_loss_of_the_draws():
    X, y = blobs(distance=0.5)
    model = lie(n_mc_samples=30, n_draws=400, batch_size=20).fit(X, y, np.full(60, 0.5))
    expected = -np.log(model.sample_proba(X)[:, np.arange(60), y]).mean()
    assert model.loss_curve_[-1] == pytest.approx(expected, rel=0.02)


@every_group
def test_members_of_an_ensemble_differ_and_each_goes_on_alone(group):
    X, y = blobs(distance=6)
    member = lie(group=group, batch_size=25)
    ensemble = PosteriorEnsembleClassifier(member, n_estimators=4, random_state=0).fit(X, y)
    assert len({tuple(member.loss_curve_) for member in ensemble.estimators_}) == 4
    assert all(member.partial_fit(X, y).score(X, y) > 0.9 for member in ensemble.estimators_)


def test_a_few_rows_that_come_many_times_are_learned():
    X, y = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0, 1, 1, 0])
    model = LieGroupBayesClassifier(random_state=0).fit(X.repeat(20, axis=0), y.repeat(20))
    assert log_loss(y, model.predict_proba(X)) < 0.1


@pytest.mark.simulation
@pytest.mark.parametrize(("n_rows", "least"), [(50, 0.7), (200, 0.8), (1000, 0.8)])
def test_intervals_cover_the_true_probabilities(n_rows, least):
    rng = np.random.default_rng(n_rows)
    X = rng.normal(size=(n_rows + 500, 5))
    truth = expit(1.5 * np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] + X[:, 3])
    y = rng.random(len(X)) < truth
    model = LieGroupBayesClassifier(random_state=0).fit(X[500:], y[500:])
    low, high = model.predict_interval(X[:500])[:, 1].T
    assert np.mean((low <= truth[:500]) & (truth[:500] <= high)) >= least
    assert np.mean(high - low) < 0.9 * (50 / n_rows) ** 0.2


@pytest.mark.simulation
def test_intervals_are_narrow_where_the_truth_is_simple():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(800, 9))
    truth = expit(X[:, :3] @ [1, 0.7, 0.5])
    model = LieGroupBayesClassifier(random_state=0).fit(X[:300], rng.random(300) < truth[:300])
    low, high = model.predict_interval(X[300:])[:, 1].T
    assert np.mean((low <= truth[300:]) & (truth[300:] <= high)) > 0.8
    assert np.mean(high - low) < 0.42


@pytest.mark.simulation
def test_the_regressor_learns_from_fewer_rows_than_columns_and_knows_its_noise():
    rng, scores, covered = np.random.default_rng(0), [], []
    for _ in range(3):
        X = rng.normal(size=(500, 300))
        y = X[:, :3] @ [2, 1.5, 1] + rng.normal(size=500)
        model = LieGroupBayesRegressor(random_state=0).fit(X[:100], y[:100])
        low, high = model.predict_interval(X[100:]).T
        scores.append(model.score(X[100:], y[100:]))
        covered.append((low <= y[100:]) & (y[100:] <= high))
    assert np.mean(scores) > 0.6
    assert 0.82 < np.mean(covered) < 0.98


@pytest.mark.simulation
def test_the_regressor_finds_a_small_difference_of_collinear_columns():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 1)) + 0.02 * rng.normal(size=(600, 8))
    y = 50 * (X[:, 0] - X[:, 1]) + 0.3 * rng.normal(size=600)
    model = LieGroupBayesRegressor(random_state=0).fit(X[:200], y[:200])
    assert model.score(X[200:], y[200:]) > 0.9


def test_one_gross_cell_does_not_pass_for_a_heavy_tail():
    def n_inputs(column):
        return lie(max_iter=1).fit(np.c_[column, X], y).coef_draws_[0].shape[1]

    X, y = blobs(200)
    column = np.random.default_rng(0).normal(size=200)
    assert n_inputs(np.r_[1e300, column[1:]]) == n_inputs(column) < n_inputs(column**7)


@pytest.mark.parametrize(("preprocessing", "meant"), [("auto", "hard_mixed"), (None, "relu")])
def test_the_automatic_activation(preprocessing, meant):
    automatic, given = (lie(preprocessing=preprocessing, activation=a) for a in ("auto", meant))
    assert_array_equal(fit_proba(automatic, *blobs()), fit_proba(given, *blobs()))


@pytest.mark.simulation
def test_weak_signal_in_many_columns_beats_guessing_above_5000_rows():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(9000, 200))
    y = rng.random(9000) < expit(0.3 * X[:, :2].sum(1))
    model = LieGroupBayesClassifier(random_state=0).fit(X[:5001], y[:5001])
    assert log_loss(y[5001:], model.predict_proba(X[5001:])) < np.log(2)


def test_the_automatic_network_grows_with_the_rows():
    def sizes(n_rows):
        model = LieGroupBayesClassifier(max_iter=1, prior_scale=4).fit(*blobs(n_rows))
        return [bias.shape[1] for bias in model.intercept_draws_[:-1]]

    assert [sizes(n_rows) for n_rows in (300, 3000, 15_000)] == [[64], [64, 32], [128, 64]]
