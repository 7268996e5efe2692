from dataclasses import replace

import numpy as np
import pytest
import torch

from skbayesdisc._inference.report import appendix, posterior, start
from skbayesdisc._inference.report.conditionals import ForceTable
from skbayesdisc._inference.report.training import EpochState, Training, annealing
from skbayesdisc._model.dataset import Dataset
from tests.discretized import problems
from tests.discretized.problems import CODE, CODEBOOK, DOUBLE, random, random_view
from tests.models import classifier, direct_scales, labelled
from tests.reference import report

APPROXIMATIONS = [posterior.approximate_nlpo, appendix.mean_map, appendix.power_iteration]


def training(loss, data, table, approximation, *, rank, n_history, batch_size):
    """Make a run whose loss is given, not built from a model and its scales."""

    class Given(Training):
        def loss(self, log_scales):
            return loss

    generator = torch.Generator().manual_seed(0)
    return Given(None, data, table, None, approximation, rank, n_history, batch_size, generator)


def first_state(view, n_history):
    history = view.mean[:, None] + 0.1 * random(9, len(view.mean), n_history, view.mean.shape[1])
    epoch = torch.zeros(len(view.mean), dtype=torch.int64)
    return EpochState(view, torch.diag_embed(view.delta), history, None, None, epoch)


def fit_quadratic(loss, table, approximation, rank):
    view = random_view(len(loss.centre), rank, n_members=1)
    view = view._replace(tau=table.codebook.variance.sqrt().expand_as(view.tau))
    data = Dataset(torch.zeros(loss.n_rows, 0), None, None)
    run = training(loss, data, table, approximation, rank=rank, n_history=1, batch_size=1)
    state = first_state(view, n_history=1)
    for _ in range(30):
        state = run.step(state)
    return state.view, float(run.log_evidence(state))


def test_an_epoch_case_by_case_matches_the_transcription():
    loss = problems.random_loss()
    loss = replace(loss, scale=loss.scale / 3)
    state = first_state(random_view(loss.model.n_parameters, 4), n_history=2)
    options = {"rank": 4, "n_history": 2, "batch_size": 1}
    run = training(loss, loss.data, problems.solved(), posterior.approximate_nlpo, **options)
    orders = DOUBLE.new_empty(2, 5).uniform_(generator=torch.Generator().manual_seed(0)).argsort()

    result = run.step(state)

    for member, order in enumerate(orders):
        cases = [problems.cases(loss, member)[row] for row in order]
        belief, C = problems.belief(state.view, member), state.core[member].numpy()
        recent = [state.view.mean[member].numpy(), state.history[member, 0].numpy()]
        expected, _ = report.epoch(CODE, belief, C, cases, recent, annealing(0), k=4)
        problems.assert_same_belief(result.view, member, expected)


@pytest.mark.parametrize("approximation", APPROXIMATIONS)
def test_a_normal_prior_gives_the_conjugate_posterior(approximation):
    design = 1.5 * random(10, 3, 8)
    loss = problems.QuadraticLoss(design.T @ design, random(11, 8) / 2)
    precision = torch.eye(8) + loss.hessian
    mean = precision.inverse() @ loss.hessian @ loss.centre
    log_evidence = -loss(mean) - mean @ mean / 2 - precision.logdet() / 2

    view, estimate = fit_quadratic(
        loss, problems.Solved(*problems.gaussian_table()), approximation, rank=4
    )

    torch.testing.assert_close(view.mean[0], mean, atol=0.005, rtol=0)
    torch.testing.assert_close(problems.covariance(view)[0], precision.inverse(), atol=0.01, rtol=0)
    assert estimate == pytest.approx(float(log_evidence), abs=0.02)


@pytest.mark.parametrize("approximation", APPROXIMATIONS)
def test_four_parameters_come_near_the_enumerated_posterior(approximation):
    design = 1.5 * random(12, 2, 4)
    loss = problems.QuadraticLoss(design.T @ design, random(13, 4))
    codes = torch.cartesian_prod(*4 * [torch.arange(31)])
    points = CODEBOOK.values[codes]
    log_joint = -CODEBOOK.lengths[codes].sum(1) - loss(points)
    proba = log_joint.softmax(0)
    mean, covariance = proba @ points, points.T.cov(correction=0, aweights=proba)

    view, estimate = fit_quadratic(loss, ForceTable.bisected(4, DOUBLE), approximation, rank=2)

    error = view.mean[0] - mean
    ratios = (
        design @ problems.covariance(view)[0] @ design.T / (design @ covariance @ design.T)
    ).diag()
    assert error @ covariance.inverse() @ error < 0.1 < mean @ covariance.inverse() @ mean / 10
    assert ratios.tolist() == pytest.approx([1, 1], abs=0.25)
    assert estimate == pytest.approx(float(log_joint.logsumexp(0)), abs=0.3)


def test_heavy_separable_rows_do_not_throw_the_mean_away():
    model, inputs = classifier((2, 16, 2), "silu"), random(0, 60, 2)
    data = labelled(inputs, (inputs.prod(1) > 0).long(), DOUBLE.new_full([60], 1e3), 2)
    scales = direct_scales(model, 3.0, DOUBLE)
    table, generator = ForceTable.bisected(4, DOUBLE), torch.Generator().manual_seed(0)
    run = Training(model, data, table, scales, posterior.approximate_nlpo, 24, 4, 15, generator)
    state = start.start(run, *start.random_point(run, 3), n_rounds=4, learn_scales=False)
    for _ in range(6):
        state = run.step(state)
    np.testing.assert_array_less(state.objective / data.weights.sum(), 0.01)
