"""The ensemble on a real cluster of two worker processes, on loopback."""

import os

import pytest
from distributed import Client, LocalCluster, WorkerPlugin
from joblib import parallel_config
from numpy.testing import assert_array_equal

from skbayesdisc import PosteriorEnsembleClassifier
from tests.common import discretized, fit_proba, frame


class DieOnce(WorkerPlugin):
    """Ends, without a goodbye, the first worker process that starts on a block."""

    def __init__(self, marker):
        self.marker = marker

    def transition(self, key, start, finish, **kwargs):
        if finish == "executing" and "infer" in str(key):
            try:
                self.marker.touch(exist_ok=False)
            except FileExistsError:
                return
            os._exit(1)


@pytest.fixture
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    # Without a dashboard the scheduler still opens an HTTP port, by default a fixed one.
    http = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, scheduler_kwargs=http, **options) as cluster,
        Client(cluster) as client,
    ):
        yield client


def predictions():
    model = PosteriorEnsembleClassifier(discretized(), n_estimators=6, n_jobs=2, random_state=0)
    return fit_proba(model, *frame())


def test_a_cluster_gives_the_local_predictions(client):
    with parallel_config(backend="dask"):
        remote = predictions()
    assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) > 0
    with parallel_config(backend="sequential"):
        assert_array_equal(remote, predictions())


def test_the_fit_survives_the_death_of_a_worker(client, tmp_path):
    client.register_plugin(DieOnce(tmp_path / "died"))
    with parallel_config(backend="dask"):
        remote = predictions()
    assert (tmp_path / "died").exists()
    with parallel_config(backend="sequential"):
        assert_array_equal(remote, predictions())
