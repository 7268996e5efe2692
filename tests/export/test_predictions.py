"""onnxruntime gives what Python does."""

import json
from dataclasses import fields, is_dataclass
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

from skbayesdisc import to_onnx
from skbayesdisc._io.onnx.columns import REFUSALS
from skbayesdisc._model.activations import ACTIVATIONS
from skbayesdisc._records import Record
from skbayesdisc.inspection import effect
from tests import common
from tests.common import blobs, discretized, ensemble, frame, lie, lie_regressor
from tests.export.serving import assert_same, run, session_of

SIX = [
    *(common.discretized, common.lie, common.ensemble),
    *(common.discretized_regressor, common.lie_regressor, common.ensemble_regressor),
]
pytestmark = pytest.mark.filterwarnings("ignore:Column .* (is ignored|read as a gap)")


def table(n_rows=120):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "size": rng.normal(size=n_rows),
            "same": 1.0,
            "income": np.where(rng.random(n_rows) < 0.2, np.nan, rng.lognormal(10, 2, n_rows)),
            "depth": np.where(rng.random(n_rows) < 0.2, -9999, rng.random(n_rows)),
            "colour": rng.choice(["red", "green", "sky blue", None], n_rows),
            "member": rng.choice(["yes", "no"], n_rows),
        }
    )
    return X, (2 * X["size"] + (X["colour"] == "red") + rng.normal(size=n_rows) / 2).to_numpy()


def fit(model, X, y):
    return model.fit(X, np.digitize(y, [-1, 1]) if is_classifier(model) else y)


@cache
def served(make):
    model = fit(make(), *table())
    return model, session_of(model)


numbers = st.floats(-3, 3) | st.floats(allow_infinity=False) | st.sampled_from([-9999.0, 3e4])
levels = st.sampled_from(["red", "green", "Sky  Blue ", "yes", "NO", "mauve", "n/a", "", None])
rows = st.tuples(numbers, numbers, numbers, numbers, levels, levels)


@pytest.mark.parametrize("make", SIX)
@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.lists(rows, min_size=1, max_size=8))
def test_any_rows_get_the_models_predictions(make, rows):
    model, session = served(make)
    assert_same(model, pd.DataFrame(rows, columns=model.feature_names_in_), session)


@pytest.mark.parametrize("make", SIX)
def test_many_rows_go_through_in_chunks_and_none_is_no_error(make):
    (model, session), (X, _) = served(make), table(301)
    X.loc[200, "size"] = 100  # Only the second chunk has a surprise.
    assert_same(model, X, session)
    assert all(len(output) == 0 for output in run(session, X[:0]).values())


@cache
def others():
    """Models with the records that `served` lacks, and rows for each."""
    wide, y = blobs(40, n_columns=70)
    far = wide * np.random.default_rng(0).choice([1, 30, np.nan], wide.shape, p=[0.9, 0.05, 0.05])
    tall, labels = blobs(200, n_columns=6)
    return [
        (discretized().fit(wide, y), far),
        (discretized().fit(wide[:30], y[:30]), far),
        (discretized().fit(tall, labels), tall),
        (lie(preprocessing=None).fit(wide, y), wide),
    ]


def test_wide_tables_and_those_that_are_not_encoded():
    for model, X in others():
        assert_same(model, X)


def kinds_in(value):
    if isinstance(value, tuple):
        return set().union(*map(kinds_in, value))
    if not is_dataclass(value):
        return set()
    return {value.kind} | kinds_in(tuple(getattr(value, field.name) for field in fields(value)))


def test_each_kind_of_record_is_exported_above_or_refused():
    models = [served(make)[0] for make in SIX] + [model for model, _ in others()]
    exported = kinds_in(tuple(model.posterior_ for model in models))
    excused = {
        "ignored",  # Its column has no input.
        "centred",  # Only dates and text, which are refused, have such inputs.
        "coded_draws",  # The export sees them decoded.
    }
    ours = {k for k, kind in Record.kinds.items() if kind.__module__.startswith("skbayesdisc.")}
    assert ours - exported - set(REFUSALS) - excused == set()


@pytest.mark.parametrize(
    ("kind", "names"),
    [
        ("component", "schema encoder model parameters novelty trend marginals"),
        ("network", "sizes activation"),
        ("categorical", "class_weights"),
        ("warped_logistic", "warp support"),
        ("support", "bounds whole atoms cells"),
        ("number", "column decimal_mark units factors levels gap_marks gap_codes"),
        ("category", "column levels exact"),
    ],
)
def test_records_whose_arithmetic_the_export_restates_have_no_new_field(kind, names):
    assert [field.name for field in fields(Record.kinds[kind])] == names.split()


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("make", [lie, lie_regressor])
def test_each_activation_in_two_hidden_layers(make, activation):
    X, y = blobs()
    model = make(activation=activation, hidden_layer_sizes=(8, 5), max_iter=10)
    assert_same(model.fit(X, y), 3 * X)


@pytest.mark.parametrize(
    "params",
    [
        {"integration": "code"},
        {"hidden_layer_sizes": (3,)},
        {"class_weight": {0: 0, 1: 5, 2: 1}},
    ],
    ids=str,
)
def test_other_settings(params):
    X, y = blobs()
    assert_same(discretized(**params).fit(X, y), X)


@pytest.mark.parametrize(
    "label",
    [
        lambda y: np.round(np.exp(y / 2)),
        lambda y: y.clip(min=0),
        lambda y: np.digitize(y, [-1, 0, 1]) / 2,
        lambda y: np.round(3e5 * np.exp(y / 3)),
        lambda y: 0 * y + 7,
    ],
    ids=["counts", "mostly zero", "grades", "prices", "constant"],
)
def test_each_kind_of_numeric_label(label):
    X, y = table()
    assert_same(lie_regressor().fit(X, label(y)), X)


def test_members_that_were_fitted_apart():
    X, y = frame()
    model = ensemble().fit(X, y)
    model.estimators_[1].fit(X.replace("blue", "yellow").assign(size=X["size"] + 3), y)
    assert_same(model, X)
    model.estimators_[1].fit(X.assign(colour=np.arange(60.0) % 17), y)
    with pytest.raises(ValueError, match="'colour' is a number to some of estimators_"):
        to_onnx(model)


def test_a_stream_that_brought_new_levels_and_gaps():
    X, y = frame()
    later = X.replace("blue", "yellow").assign(size=X["size"].where(X.index % 4 > 0))
    model = lie().partial_fit(X, y, classes=[0, 1]).partial_fit(later, y)
    assert_same(model, pd.concat([X, later]))


def test_the_interface_is_the_used_columns_and_lists_the_classes():
    model, session = served(lie)
    assert [(each.name, each.type, each.shape) for each in session.get_inputs()] == [
        *((name, "tensor(double)", ["rows", 1]) for name in ("size", "income", "depth")),
        *((name, "tensor(string)", ["rows", 1]) for name in ("colour", "member")),
    ]
    assert json.loads(session.get_modelmeta().custom_metadata_map["classes"]) == [0, 1, 2]
    assert to_onnx(model) == to_onnx(model)
    proba = run(session, table()[0])["probabilities"]
    common.assert_probabilities(proba)


def test_a_regressor_gives_the_quantiles_that_were_asked_for():
    (model, _), (X, _) = served(lie_regressor), table()
    session = session_of(model, quantiles=[0.999, 0.2])
    expected = model.predict_quantiles(X, [0.999, 0.2])
    np.testing.assert_allclose(run(session, X)["quantiles"], expected, atol=1e-4)
    assert session.get_modelmeta().custom_metadata_map == {"quantiles": "[0.999, 0.2]"}
    assert list(run(session_of(model, quantiles=[]), X)) == ["mean"]
    with pytest.raises(ValueError, match="above 0 and below 1"):
        to_onnx(model, quantiles=[5, 95])


@pytest.mark.parametrize("make", SIX)
def test_one_exported_draw_is_one_of_the_models_and_more_than_it_has_are_all(make):
    (model, _), (X, _) = served(make), table(20)
    X.loc[0, "size"], X.loc[1, "colour"] = 30, "mauve"  # The draw's own doubt must go with it.
    [one, *_] = run(session_of(model, n_draws=1), X).values()
    if is_classifier(model):
        assert abs(model.sample_proba(X) - one).max(axis=(1, 2)).min() < 1e-4
    else:
        means = effect(model, X[:1], "size", values=[30]).draws
        assert abs(means - one[0]).min() < 1e-4
    assert to_onnx(model, n_draws=10**6) == to_onnx(model)


@pytest.mark.parametrize("params", [{}, {"preprocessing": None}], ids=str)
@pytest.mark.parametrize("make", [lie, lie_regressor])
def test_chosen_draws_are_nearer_to_the_model_than_random_ones(make, params):
    X, y = blobs(100)
    model = make(n_draws=128, **params).fit(X, y)
    if is_classifier(model):
        draws = model.sample_proba(X)
    else:
        draws = np.hstack([effect(model, [row], 0, values=row[:1]).draws for row in X])
    [chosen, *_] = run(session_of(model, n_draws=8), X).values()
    by_chance = draws.var(axis=0).mean() / 8
    assert 0 < np.square(chosen - draws.mean(axis=0)).mean() < by_chance / 3
    assert to_onnx(model, n_draws=8).ByteSize() < to_onnx(model).ByteSize() / 2
    with pytest.raises(ValueError, match="n_draws == 0, must be >= 1"):
        to_onnx(model, n_draws=0)


def test_a_gap_that_python_refuses_gives_no_number():
    model, X = others()[-1]
    assert np.isnan(run(session_of(model), X[:1] * np.nan)["probabilities"]).all()


def test_other_objects_are_refused():
    with pytest.raises(NotFittedError):
        to_onnx(lie())
    with pytest.raises(TypeError, match="got a Pipeline"):
        to_onnx(make_pipeline(lie()).fit(*blobs()))
