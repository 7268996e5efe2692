import numpy as np
import pytest
import torch

from skbayesdisc._inference.report import likelihood, quadrature
from skbayesdisc._model import dataset
from skbayesdisc._model.activations import ACTIVATIONS
from tests.discretized import problems
from tests.discretized.problems import CODE, random, random_loss, random_view
from tests.reference import report


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("hidden", [(), (8,), (4, 5)])
def test_probe_matches_the_gradients_at_each_point(activation, hidden):
    loss = random_loss(hidden, activation=activation).take(torch.tensor([[0, 2, 3], [4, 1, 2]]))
    centre, offsets = random(0, *loss.scale.shape), random(1, 2, 3, loss.model.n_parameters)
    _, gradients = loss.value_and_gradient(quadrature.around(centre, offsets))
    expected = gradients.sum(1), (gradients[:, 1:4] - gradients[:, 4:]) @ offsets.mT
    torch.testing.assert_close(loss.probe(centre, offsets), expected)


def test_sections_of_rows_add_up(monkeypatch):
    loss = random_loss(n_rows=401)
    points = random(0, 2, 3, loss.model.n_parameters)

    def everything():
        return loss(points), loss.value_and_gradient(points), loss.probe(points[:, 0], points)

    whole = everything()
    monkeypatch.setattr(dataset, "_FLOATS_ON_CPU", 1)
    torch.testing.assert_close(everything(), whole)


@pytest.mark.parametrize("rows", [[[1], [4]], [[0, 3, 2], [4, 1, 0]]], ids=["case", "block"])
def test_algorithm_4_matches_the_transcription(rows):
    loss = random_loss()
    view = random_view(loss.model.n_parameters, 4)
    table, damping = problems.solved(), torch.tensor([[0.0], [2.0]])
    result = likelihood.explore(loss.take(torch.tensor(rows)), 0.2, table, view, 0.3, damping)
    for member in range(2):
        block = [problems.cases(loss, member)[row] for row in rows[member]]
        expected = report.explore_case(
            CODE,
            problems.belief(view, member),
            lambda theta, block=block: sum(case(theta) for case in block),
            alpha=0.3,
            share=0.2,
            damping=float(damping[member]),
        )
        problems.assert_same_belief(result, member, expected)


def test_algorithm_5_matches_the_transcription():
    loss = random_loss(hidden=(3, 2))
    view = random_view(loss.model.n_parameters, 4)
    gradient, core = likelihood.correct(loss, view)
    for member in range(2):
        belief = problems.belief(view, member)
        parts = [report.correct_case(belief, case) for case in problems.cases(loss, member)]
        np.testing.assert_allclose(gradient[member], sum(g for g, _ in parts), atol=1e-10)
        np.testing.assert_allclose(core[member], sum(C for _, C in parts), atol=1e-10)


def test_a_quadratic_loss_gives_back_its_hessian():
    view, root = random_view(9, 4), random(9, 9, 9)
    loss = problems.QuadraticLoss(root @ root.T, random(10, 9))
    gradient, core = likelihood.correct(loss, view)
    directions = view.basis * view.tau[:, None]
    torch.testing.assert_close(core, directions @ loss.hessian @ directions.mT)
    torch.testing.assert_close(gradient, view.tau * ((view.mean - loss.centre) @ loss.hessian))
