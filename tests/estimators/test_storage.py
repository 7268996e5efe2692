import io
import json
import os
import pickle
import zipfile

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

from skbayesdisc import DiscretizedPosteriorMLPClassifier, PosteriorEnsembleClassifier, load, save
from tests.common import (
    blobs,
    discretized,
    each_estimator,
    each_single_estimator,
    ensemble,
    frame,
    lie,
    lie_regressor,
)
from tests.version_1 import write
from tests.version_2 import write as write_2


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.zip"


def rewrite(path, name, change):
    with zipfile.ZipFile(path) as archive:
        members = {member: archive.read(member) for member in archive.namelist()}
    members[name] = change(members[name])
    with zipfile.ZipFile(path, "w") as archive:
        for member, content in members.items():
            archive.writestr(member, content)


def assert_same(loaded, original):
    if hasattr(original, "__dict__") and not isinstance(original, dict):
        assert type(loaded) is type(original)
        for name, value in vars(original).items():
            assert_same(getattr(loaded, name), value)
    elif isinstance(original, dict | list | tuple):
        assert type(loaded) is type(original)
        assert len(loaded) == len(original)
        for key in original if isinstance(original, dict) else range(len(original)):
            assert_same(loaded[key], original[key])
    else:
        assert_array_equal(loaded, original, strict=True)


@each_estimator
@pytest.mark.parametrize("raw", [True, False])
def test_everything_comes_back(make, raw, path):
    X, y = frame() if raw else blobs()
    if raw:
        y = np.array(["nein", "sí"], object)[y]
    model = make(preprocessing="auto" if raw else None, class_weight={y[0]: 2}).fit(X, y)
    save(model, str(path))
    loaded = load(path)
    assert_same(loaded, model)
    assert_array_equal(loaded.sample_proba(X), model.sample_proba(X))
    assert_array_equal(loaded.predict(X), model.predict(X), strict=True)


@each_single_estimator
def test_a_warm_start_goes_on_as_the_original_does(make, path):
    X, y = frame()
    seed, names = np.random.RandomState(0), pd.Index(["colour"])
    model = make(warm_start=True, random_state=seed, categorical_features=names).fit(X, y)
    save(model, path)
    assert_array_equal(load(path).fit(X, y).predict_proba(X), model.fit(X, y).predict_proba(X))


def test_partial_fit_and_a_growing_ensemble_go_on_too(path):
    X, y = frame()
    for model, go_on in [
        (lie().partial_fit(X, y), lambda model: model.partial_fit(X[:9], y[:9])),
        (ensemble(warm_start=True).fit(X, y), lambda m: m.set_params(n_estimators=3).fit(X, y)),
    ]:
        save(model, path)
        assert_array_equal(go_on(load(path)).sample_proba(X), go_on(model).sample_proba(X))


@each_estimator
def test_pickle_and_joblib_work_too(make, path):
    X, y = frame()
    model = make().fit(X, y)
    joblib.dump(model, path)
    for copy in pickle.loads(pickle.dumps(model)), joblib.load(path, mmap_mode="r"):
        assert_array_equal(copy.predict_proba(X), model.predict_proba(X))


@each_estimator
def test_a_model_from_a_missing_device_predicts(make, path):
    X, y = blobs()
    model = make().fit(X, y)
    save(model, path)
    rewrite(path, "model.json", lambda text: text.replace(b'"cpu"', b'"cuda:77"'))
    assert "cuda:77" in load(path).get_params().values()
    assert_array_equal(load(path).predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize("name", write.MODELS)
def test_files_of_version_1_still_predict_and_train(name):
    model = load(write.FOLDER / f"{name}.zip")
    expected = json.loads((write.FOLDER / "expected.json").read_text())[name]
    assert_allclose(model.predict_proba(write.PROBE), expected, rtol=1e-9)
    more = {"n_estimators": 3} if isinstance(model, PosteriorEnsembleClassifier) else {}
    model.set_params(warm_start=True, **more).fit(write.X, write.Y)
    assert model.score(write.X, write.Y) > 0.8


@pytest.mark.parametrize("name", write_2.MODELS)
def test_files_of_version_2_still_predict_and_train(name):
    model, y = load(write_2.FOLDER / f"{name}.zip"), write_2.MODELS[name][1]
    expected = json.loads((write_2.FOLDER / "expected.json").read_text())[name]
    assert_allclose(write_2.predictions(model), expected, rtol=1e-7)
    more = {"n_estimators": 3} if isinstance(model, PosteriorEnsembleClassifier) else {}
    assert model.set_params(warm_start=True, **more).fit(write_2.X, y).score(write_2.X, y) > 0.7


def test_a_failed_write_keeps_the_old_file(path, monkeypatch):
    def full_disk(descriptor):
        raise OSError("No space left on device")

    path.write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        save(lie().fit(*blobs()), path)
    assert list(path.parent.iterdir()) == [path]
    assert path.read_bytes() == b"old"


def test_damage_is_reported_or_harmless(path):
    X, y = blobs()
    model = lie().fit(X, y)
    save(model, path)
    whole = path.read_bytes()
    for position in range(0, len(whole), 37):
        flipped = bytearray(whole)
        flipped[position] ^= 0xFF
        for content in whole[:position], flipped:
            path.write_bytes(content)
            try:
                outcome = np.array_equal(load(path).predict_proba(X), model.predict_proba(X))
            except ValueError as error:
                outcome = "model.zip is damaged" in str(error)
            assert outcome


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b'"version": 2', b'"version": 3', "format version 3.*upgrade skbayesdisc"),
        (b'"format": "skbayesdisc"', b'"format": "other"', "its format is 'other'"),
        (b'"LieGroupBayesClassifier"', b'"Pipeline"', "damaged.*Pipeline"),
        (b'"sizes": [', b'"sizes": [1, ', "that fit"),
        (b'"record": "network"', b'"record": "tree"', "damaged.*tree"),
    ],
)
def test_a_document_that_we_did_not_write_is_refused(path, old, new, message):
    save(lie().fit(*blobs()), path)
    rewrite(path, "model.json", lambda text: text.replace(old, new))
    with pytest.raises(ValueError, match=message):
        load(path)


def test_pickles_are_never_opened(path):
    model, pickled = lie().fit(*blobs()), io.BytesIO()
    np.save(pickled, np.array([{}]), allow_pickle=True)
    save(model, path)
    rewrite(path, "arrays/0.npy", lambda _: pickled.getvalue())
    with pytest.raises(ValueError, match="allow_pickle=False"):
        load(path)
    path.write_bytes(pickle.dumps(model))
    with pytest.raises(ValueError, match=r"not written by skbayesdisc\.save"):
        load(path)


def test_only_our_own_fitted_estimators_are_saved(path):
    with pytest.raises(NotFittedError):
        save(lie(), path)
    with pytest.raises(TypeError, match="got a Pipeline"):
        save(make_pipeline(lie()).fit(*blobs()), path)
    with pytest.raises(FileNotFoundError):
        load(path)


@pytest.mark.skipif(os.name != "posix", reason="needs modes and links")
def test_a_private_file_stays_private_and_a_link_is_followed(path):
    link = path.with_name("latest.zip")
    path.touch(0o600)
    link.symlink_to(path.name)
    save(lie().fit(*blobs()), link)
    assert link.is_symlink()
    assert path.stat().st_mode & 0o777 == 0o600
    assert load(path).n_features_in_ == 3


@pytest.mark.parametrize("name", ["MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64"])
def test_any_random_state_goes_on(name, path):
    model = lie(random_state=np.random.RandomState(getattr(np.random, name)(0))).fit(*blobs())
    save(model, path)
    assert load(path).random_state.normal() == model.random_state.normal()


def npy(array, shape=None):
    stream = io.BytesIO()
    header = np.lib.format.header_data_from_array_1_0(array)
    np.lib.format.write_array_header_1_0(stream, header | {"shape": shape or array.shape})
    return stream.getvalue() + array.tobytes()


SPOILERS = {
    "shorter": lambda a: npy(a.ravel()[1:]),
    "terabytes": lambda a: npy(a, (10**6, 10**6)),
    "NaN": lambda a: npy(np.full(a.shape, np.nan)),
}


@pytest.mark.parametrize("spoil", SPOILERS.values(), ids=SPOILERS)
@pytest.mark.parametrize("source", [ensemble, lie_regressor, "discretized", "lie"])
def test_a_spoiled_array_with_a_valid_checksum_is_refused_or_harmless(source, spoil, path):
    if callable(source):
        X, y = frame()
        save(source().fit(X, y), path)
    else:
        X = write.PROBE
        path.write_bytes((write.FOLDER / f"{source}.zip").read_bytes())
    whole, n_refused = path.read_bytes(), 0
    expected = load(path).predict_uncertainty(X)
    names = zipfile.ZipFile(io.BytesIO(whole)).namelist()[1:]
    for name in names:
        path.write_bytes(whole)
        rewrite(path, name, lambda content: spoil(np.load(io.BytesIO(content))))
        try:
            loaded = load(path)
        except ValueError:
            n_refused += 1
        else:
            assert_array_equal(loaded.predict_uncertainty(X), expected)
    assert n_refused > len(names) / 3


def test_a_file_that_would_unpack_to_gigabytes_is_refused(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("model.json", b" " * 2**28)
    with pytest.raises(ValueError, match="far more than its size"):
        load(path)


@each_estimator
def test_a_model_saved_for_prediction_alone_predicts_the_same(make, path):
    X, y = frame()
    model = make().fit(X, y)
    save(model, path, predict_only=True)
    save(load(path), path)
    assert_array_equal(load(path).sample_proba(X), model.sample_proba(X))


def test_it_refuses_to_go_on_training(path):
    save(lie().fit(*blobs()), path, predict_only=True)
    with pytest.raises(ValueError, match="saved with predict_only"):
        load(path).partial_fit(*blobs())
    assert load(path).fit(*blobs()).score(*blobs()) > 0.8


@pytest.mark.parametrize("integration", ["code", "sample"])
def test_the_public_scales_decode_the_code(integration):
    model = discretized(integration=integration).fit(*frame())
    layers = zip(model.coef_draws_, model.intercept_draws_, strict=True)
    last = np.concatenate([part for w, b in layers for part in (w[-1].T.ravel(), b[-1])])
    assert_allclose(model.codebook_["values"][model.code_] * model.code_scales_, last, rtol=1e-6)


def test_the_discrete_network_takes_about_its_description_length(path):
    X, y = blobs(200, n_columns=100)
    model = DiscretizedPosteriorMLPClassifier(
        integration="code", preprocessing=None, random_state=0
    )
    save(model.fit(X, y), path, predict_only=True)
    assert path.stat().st_size < model.description_length_ / 8 + 4000


def test_the_default_takes_under_two_bytes_a_weight(path):
    model = DiscretizedPosteriorMLPClassifier(random_state=0).fit(*blobs(n_columns=10))
    save(model, path)
    assert path.stat().st_size < 2 * sum(draws.size for draws in model.coef_draws_)


def test_a_default_ensemble_of_version_1_grows(path):
    def without_template(text):
        document = json.loads(text)
        del document["estimator"]["template"]
        return json.dumps(document)

    path.write_bytes((write.FOLDER / "ensemble.zip").read_bytes())
    rewrite(path, "model.json", without_template)
    model = load(path).set_params(warm_start=True, n_estimators=3)
    assert len(model.fit(write.X, write.Y).estimators_) == 3
